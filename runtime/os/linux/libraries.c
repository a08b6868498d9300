#include "runtime/error.h"
#include "runtime/os/os.h"

#include <dlfcn.h>

void *osLoadLibrary(const char *name, Error *error) {
  void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
  if (!library)
    // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps it for each thread.
    append(error, "%s", dlerror());
  return library;
}

void *osFindFunction(void *library, const char *name) {
  return dlsym(library, name);
}
