#include "runtime/os.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

void *osLoadLibrary(const char *name, const char **reason) {
  void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
  // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps it for each thread.
  *reason = library ? NULL : dlerror();
  return library;
}

const char *osImport(void *library, const Import *imports, size_t count) {
  const char *missing = NULL;
  for (size_t i = 0; i < count; ++i) {
    void *address = dlsym(library, imports[i].name);
    memcpy(imports[i].pointer, &address, sizeof address);
    if (!address && !missing)
      missing = imports[i].name;
  }
  return missing;
}

static pthread_mutex_t loading = PTHREAD_MUTEX_INITIALIZER;

void osLockLoading(void) { pthread_mutex_lock(&loading); }

void osUnlockLoading(void) { pthread_mutex_unlock(&loading); }
