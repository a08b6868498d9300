// Loads the library of z = x / y, runs it on several threads, and unloads it,
// many times over. Nothing of it may stay behind.

#define _GNU_SOURCE

#include "lapidary.h"

#include <assert.h>
#include <dlfcn.h>

#define CALL(function, ...)                                                    \
  ((__typeof__(&(function)))dlsym(library, #function))(__VA_ARGS__)

const lapidary_model *divide_model(void);

enum { Count = 1 << 18 };

int main(int argc, char **argv) {
  static float x[Count];
  const int64_t count = Count;
  for (int cycle = 0; cycle < 200; ++cycle) {
    void *library = dlopen(argv[argc - 1], RTLD_NOW);
    lapidary_session *session = NULL;
    const void *z = NULL;
    x[0] = (float)cycle + 1;
    int32_t failed = CALL(lapidary_session_create, CALL(divide_model),
                          "threads=3", &session);
    for (int32_t i = 0; i < 2; ++i)
      failed |= CALL(lapidary_set_input, session, i, LAPIDARY_FLOAT32, &count,
                     1, x, sizeof x);
    failed |= CALL(lapidary_run, session);
    failed |= CALL(lapidary_get_output, session, 0, NULL, NULL, &z);
    assert(!failed && *(const float *)z == 1);
    // This touches the thread's own message, which must not hold the library.
    failed = CALL(lapidary_reset_input, session, 9);
    CALL(lapidary_session_destroy, session);
    dlclose(library);
    library = dlopen(argv[argc - 1], RTLD_NOW | RTLD_NOLOAD);
    assert(failed && !library);
  }
  return 0;
}
