// The levels and modules of CANN's log.
#pragma once

#define LOG_TYPES_H_

#define DLOG_DEBUG 0
#define DLOG_INFO 1
#define DLOG_WARN 2
#define DLOG_ERROR 3
#define DLOG_NULL 4
#define MSG_LENGTH 1024

enum { DLOG_TYPE_DEBUG };
enum { OP = 63 };
