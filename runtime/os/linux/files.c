#define _GNU_SOURCE

#include "runtime/error.h"
#include "runtime/os/os.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static bool mapWhole(int file, Mapping *mapping) {
  off_t bytes = lseek(file, 0, SEEK_END);
  if (bytes <= 0)
    return bytes == 0;
  void *data = mmap(NULL, bytes, PROT_READ, MAP_PRIVATE, file, 0);
  if (data != MAP_FAILED)
    *mapping = (Mapping){data, bytes};
  return data != MAP_FAILED;
}

bool osMapFile(const char *path, Mapping *mapping, Error *error) {
  *mapping = (Mapping){0};
  // A pipe would block until someone writes to it.
  int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  bool isMapped = file >= 0 && mapWhole(file, mapping);
  if (!isMapped)
    // NOLINTNEXTLINE(concurrency-mt-unsafe): a known code has a constant text.
    append(error, "%s", strerror(errno));
  if (file >= 0)
    close(file);
  return isMapped;
}

void osUnmapFile(Mapping mapping) {
  if (mapping.data)
    munmap((void *)mapping.data, mapping.bytes);
}

bool osFindModule(const void *address, char path[MaxPathBytes]) {
  memset(path, 0, MaxPathBytes);
  if (!address)
    return readlink("/proc/self/exe", path, MaxPathBytes - 1) > 0;
  Dl_info info;
  struct link_map *library;
  if (!dladdr1(address, &info, (void **)&library, RTLD_DL_LINKMAP))
    return false;
  // The program goes by argv[0], which finds it even if ld.so was run by hand.
  if (library->l_name[0] == '\0')
    return info.dli_fname[0] == '/' &&
           snprintf(path, MaxPathBytes, "%s", info.dli_fname) < MaxPathBytes;
  // A library's name may be relative to a folder that the process has left, but
  // its origin is absolute.
  if (dlinfo(library, RTLD_DI_ORIGIN, path) != 0)
    return false;
  size_t length = strlen(path);
  path[length] = '/';
  return length + 1 < MaxPathBytes;
}
