#include "runtime/os/os.h"
#include "runtime/os/windows/system.h"

#define GENERIC_READ 0x80000000U
enum { ShareRead = 1, ShareDelete = 4, OpenExisting = 3 };
enum { ReadOnlyPages = 2, MapForReading = 4 };

static bool mapWhole(Handle file, Mapping *mapping, Error *error) {
  bool hasSize = GetFileSizeEx(file, &mapping->bytes);
  if (hasSize && mapping->bytes == 0)
    return true;
  Handle section =
      hasSize ? CreateFileMappingW(file, NULL, ReadOnlyPages, 0, 0, NULL)
              : NULL;
  if (section)
    mapping->data = MapViewOfFile(section, MapForReading, 0, 0, 0);
  if (!mapping->data)
    appendSystemError(error);
  if (section)
    CloseHandle(section);
  return mapping->data != NULL;
}

bool osMapFile(const char *path, Mapping *mapping, Error *error) {
  *mapping = (Mapping){0};
  wchar_t wide[MaxPathBytes] = {0};
  MultiByteToWideChar(Utf8, 0, path, -1, wide, MaxPathBytes);
  Handle file = CreateFileW(wide, GENERIC_READ, ShareRead | ShareDelete, NULL,
                            OpenExisting, 0, NULL);
  if ((intptr_t)file == -1) {
    appendSystemError(error);
    return false;
  }
  bool isMapped = mapWhole(file, mapping, error);
  CloseHandle(file);
  return isMapped;
}

void osUnmapFile(Mapping mapping) {
  if (mapping.data)
    UnmapViewOfFile(mapping.data);
}

bool osFindModule(const void *address, char path[MaxPathBytes]) {
  Handle module = NULL;
  wchar_t wide[MaxPathBytes];
  return (!address || GetModuleHandleExW(ModuleFromAddress | KeepReferenceCount,
                                         address, &module)) &&
         GetModuleFileNameW(module, wide, MaxPathBytes) &&
         WideCharToMultiByte(Utf8, 0, wide, -1, path, MaxPathBytes, NULL, NULL);
}
