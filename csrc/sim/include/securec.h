// The bounds-checking calls that CANN's host headers bring with them.
#pragma once

#include <cstddef>
#include <cstdio>
#include <cstring>

using errno_t = int;

#define EOK 0

errno_t memcpy_s(void* dest, size_t destMax, const void* src, size_t count);
errno_t memmove_s(void* dest, size_t destMax, const void* src, size_t count);
errno_t memset_s(void* dest, size_t destMax, int c, size_t count);
errno_t strcpy_s(char* strDest, size_t destMax, const char* strSrc);
// The length, or -1 if the text does not fit.
int sprintf_s(char* strDest, size_t destMax, const char* format, ...);
int snprintf_s(char* strDest, size_t destMax, size_t count, const char* format, ...);
