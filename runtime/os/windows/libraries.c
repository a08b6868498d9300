#include "runtime/error.h"
#include "runtime/os/os.h"
#include "runtime/os/windows/system.h"

/// The default folders are the program's, those of AddDllDirectory and the
/// system's. With no such flag, Windows searches the current directory too.
enum { SearchOwnFolder = 0x100, SearchDefaultFolders = 0x1000 };
/// In characters, with the final 0.
enum { LongestVariable = 32768 };

static bool isSeparator(wchar_t c) { return c == L'\\' || c == L'/'; }

static bool isAbsolute(const wchar_t *path) {
  return path[1] == L':' ? isSeparator(path[2])
                         : isSeparator(path[0]) && isSeparator(path[1]);
}

/// The CUDA toolkit is found through PATH, which no safe flag covers.
static Handle loadFromPath(const char *name) {
  wchar_t *list =
      osAllocate(sizeof *list * (2 * LongestVariable + MaxPathBytes));
  if (!list)
    return NULL;
  wchar_t *path = list + LongestVariable;
  uint32_t length = GetEnvironmentVariableW(L"PATH", list, LongestVariable);
  Handle library = NULL;
  for (uint32_t at = 0; !library && at < length; ++at) {
    wchar_t *end = path;
    for (; at < length && list[at] != L';'; ++at)
      if (list[at] != L'"')
        *end++ = list[at];
    *end++ = L'\\';
    MultiByteToWideChar(Utf8, 0, name, -1, end, MaxPathBytes - 1);
    if (isAbsolute(path))
      library =
          LoadLibraryExW(path, NULL, SearchOwnFolder | SearchDefaultFolders);
  }
  osFree(list);
  return library;
}

void *osLoadLibrary(const char *name, Error *error) {
  Handle library = LoadLibraryExA(name, NULL, SearchDefaultFolders);
  if (library)
    return library;
  Error cause = {""};
  appendSystemError(&cause);
  library = loadFromPath(name);
  if (!library)
    append(error, "%s: %s", name, cause.text);
  return library;
}

void *osFindFunction(void *library, const char *name) {
  return GetProcAddress(library, name);
}
