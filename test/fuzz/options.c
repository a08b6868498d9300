// A libFuzzer target for the parser of a session's options.

#define _GNU_SOURCE

#include "runtime/core/options.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

// NOLINTNEXTLINE(readability-identifier-naming)
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  char *text = strndup((const char *)data, size);
  Options options;
  Error error;
  memset(&error, 'x', sizeof error);
  int32_t status = parseOptions(text, &options, &error);
  if (status == LAPIDARY_OK) {
    assert(options.threads >= 0 && options.threads <= 1024);
    assert(options.highestLevel >= 2 && options.highestLevel <= 4);
    assert(options.seed >= 0 && options.device >= 0 &&
           options.memoryLimit >= 0);
    assert(!options.weights.start ||
           (options.weights.start >= text &&
            options.weights.length <= strlen(options.weights.start)));
  } else {
    assert(status == LAPIDARY_ERROR_OPTION &&
           memchr(error.text, '\0', sizeof error.text));
  }
  free(text);
  return 0;
}
