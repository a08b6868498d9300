#include "runtime/os/windows/system.h"
#include "runtime/error.h"

enum { FromSystem = 0x1000, IgnoreInserts = 0x200, OnOneLine = 0xff };

void appendSystemError(Error *error) {
  uint32_t code = GetLastError();
  wchar_t wide[200];
  char text[3 * 200];
  uint32_t count = FormatMessageW(FromSystem | IgnoreInserts | OnOneLine, NULL,
                                  code, 0, wide, 200, NULL);
  int32_t bytes = WideCharToMultiByte(Utf8, 0, wide, (int32_t)count, text,
                                      sizeof text, NULL, NULL);
  append(error, "%.*s(error %u)", bytes, text, code);
}
