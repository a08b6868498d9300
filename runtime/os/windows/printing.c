// No name for snprintf links with both MSVC and MinGW: the one has it inline in
// its headers, and the other may have one that is not C99's. So the library has
// its own, which asks the Universal C Runtime, a part of Windows.

#include "runtime/os/windows/system.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

typedef int Printer(uint64_t options, char *text, size_t room,
                    const char *format, void *locale, va_list arguments);

enum { SearchSystemFolder = 0x800, TruncatesAsInC99 = 2, TiesGoToEven = 0x20 };

int vsnprintf(char *text, size_t room, const char *format, va_list arguments) {
  static void *_Atomic found;
  if (!found)
    found =
        GetProcAddress(LoadLibraryExA("ucrtbase.dll", NULL, SearchSystemFolder),
                       "__stdio_common_vsprintf");
  void *address = found;
  Printer *print;
  memcpy(&print, &address, sizeof address);
  return print(TruncatesAsInC99 | TiesGoToEven, text, room, format, NULL,
               arguments);
}

int snprintf(char *text, size_t room, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  int length = vsnprintf(text, room, format, arguments);
  va_end(arguments);
  return length;
}
