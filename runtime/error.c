#include "runtime/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

__attribute__((format(printf, 3, 0))) static void
formatAt(Error *error, size_t start, const char *format, va_list arguments) {
  size_t room = sizeof error->text - start;
  if ((size_t)vsnprintf(error->text + start, room, format, arguments) < room)
    return;
  // A message that is cut short must still be UTF-8.
  size_t end = sizeof error->text - 1;
  while (end > start && (unsigned char)error->text[end - 1] >= 0x80)
    error->text[--end] = '\0';
}

int32_t fail(Error *error, int32_t status, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  formatAt(error, 0, format, arguments);
  va_end(arguments);
  return status;
}

int32_t failWithin(Error *error, int32_t status, const char *format, ...) {
  Error cause = *error;
  va_list arguments;
  va_start(arguments, format);
  formatAt(error, 0, format, arguments);
  va_end(arguments);
  append(error, ": %s", cause.text);
  return status;
}

void append(Error *error, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  formatAt(error, strlen(error->text), format, arguments);
  va_end(arguments);
}
