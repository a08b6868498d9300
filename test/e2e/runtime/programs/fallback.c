// Prefers a model's CUDA library to its x86 one, as an application would, and
// prints which it got and what that has loaded.

#define _GNU_SOURCE

#include "check.h"

#include <dlfcn.h>

/// Both have one input of four floats.
const lapidary_model *gpu_model(void);
const lapidary_model *cpu_model(void);

static void reportIfLoaded(const char *library) {
  if (dlopen(library, RTLD_LAZY | RTLD_NOLOAD))
    printf("loaded %s\n", library);
}

int main(void) {
  CHECK(lapidary_input_count(gpu_model()) == 1);
  CHECK(!dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD));

  lapidary_session *session;
  int32_t status = lapidary_session_create(gpu_model(), NULL, &session);
  if (status == LAPIDARY_ERROR_UNSUPPORTED)
    status = lapidary_session_create(cpu_model(), NULL, &session);
  CHECK_OK(status);

  const float x[] = {1, 2, 3, 4};
  const int64_t shape[] = {1, 4};
  CHECK_OK(
      lapidary_set_input(session, 0, LAPIDARY_FLOAT32, shape, 2, x, sizeof x));
  CHECK_OK(lapidary_run(session));
  printf("device %d gives %g\n", lapidary_session_device(session),
         *firstOutput(session));
  reportIfLoaded("libcuda.so.1");
  reportIfLoaded("libcublasLt.so.13");
  lapidary_session_destroy(session);
  return 0;
}
