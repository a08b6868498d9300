#include "runtime/cuda/imports.h"
#include "runtime/os/os.h"

#include <string.h>

Lock loading;

const char *importFunctions(void *library, const Import *imports,
                            size_t count) {
  const char *missing = NULL;
  for (size_t i = 0; i < count; ++i) {
    void *address = osFindFunction(library, imports[i].name);
    memcpy(imports[i].pointer, &address, sizeof address);
    if (!address && !missing)
      missing = imports[i].name;
  }
  return missing;
}
