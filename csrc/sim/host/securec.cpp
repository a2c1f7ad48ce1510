#include "sim/include/securec.h"

#include <algorithm>
#include <cerrno>
#include <cstdarg>

namespace {

int Format(char* dest, size_t bytes, const char* format, va_list arguments) {
  const int length = std::vsnprintf(dest, bytes, format, arguments);
  return static_cast<size_t>(length) < bytes ? length : -1;
}

}  // namespace

errno_t memmove_s(void* dest, size_t destMax, const void* src, size_t count) {
  if (destMax == 0 || count > destMax) return ERANGE;
  if (!dest || !src) return EINVAL;
  std::memmove(dest, src, count);
  return EOK;
}

errno_t memcpy_s(void* dest, size_t destMax, const void* src, size_t count) {
  return memmove_s(dest, destMax, src, count);
}

errno_t memset_s(void* dest, size_t destMax, int c, size_t count) {
  if (!dest) return EINVAL;
  std::memset(dest, c, std::min(count, destMax));
  return destMax == 0 || count > destMax ? ERANGE : EOK;
}

errno_t strcpy_s(char* strDest, size_t destMax, const char* strSrc) {
  return strSrc ? memmove_s(strDest, destMax, strSrc, std::strlen(strSrc) + 1) : EINVAL;
}

int sprintf_s(char* strDest, size_t destMax, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const int length = Format(strDest, destMax, format, arguments);
  va_end(arguments);
  return length;
}

int snprintf_s(char* strDest, size_t destMax, size_t count, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const int length = Format(strDest, std::min(destMax, count + 1), format, arguments);
  va_end(arguments);
  return length;
}
