// CANN's log, at its default level: errors go to standard error, and the rest nowhere.
#pragma once

#include <cstdarg>
#include <cstdint>
#include <cstdio>

#include "base/log_types.h"

inline int32_t AlogCheckDebugLevel(uint32_t /*moduleId*/, int32_t level) {
  return level == DLOG_ERROR;
}

inline int32_t AlogRecord(uint32_t moduleId, uint32_t /*logType*/, int32_t level, const char* fmt,
                          ...) {
  if (!AlogCheckDebugLevel(moduleId, level)) return 0;
  va_list arguments;
  va_start(arguments, fmt);
  std::vfprintf(stderr, fmt, arguments);
  va_end(arguments);
  std::fputc('\n', stderr);
  return 0;
}

#define CheckLogLevel AlogCheckDebugLevel
#define DlogRecord(moduleId, ...) (void)AlogRecord(moduleId, DLOG_TYPE_DEBUG, __VA_ARGS__)
