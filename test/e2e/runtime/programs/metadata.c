// Reads what samples.with_metadata() gives a model. WITH_OLDER adds a library
// of a release that lacked the functions for that.

#include "check.h"

#include <string.h>

const lapidary_model *cache_model(void);
const lapidary_model *divide_model(void);

/// Compares the closing zero bytes too.
#define CHECK_TEXT(text, length, expected)                                     \
  CHECK((length) + 1 == sizeof(expected) &&                                    \
        memcmp(text, expected, sizeof(expected)) == 0)

int main(void) {
#ifdef WITH_OLDER
  CHECK(lapidary_input_count(cache_model()) == 2);
#endif
  const lapidary_model *model = divide_model();
  const char *key, *text;
  int64_t keyLength, length, version;
  CHECK_OK(
      lapidary_get_model_text(model, LAPIDARY_DESCRIPTION, &text, &length));
  CHECK_TEXT(text, length, "h\xc3\xa9llo\0!");
  CHECK_OK(lapidary_get_model_version(model, &version));
  CHECK(version == -(INT64_C(1) << 40));

  CHECK(lapidary_metadata_count(model) == 3);
  CHECK_OK(lapidary_get_metadata(model, 1, &key, &keyLength, &text, &length));
  CHECK_TEXT(key, keyLength, "raw\0key");
  CHECK_TEXT(text, length, "a\0\xffz");

  int32_t index;
  CHECK_OK(lapidary_find_metadata(model, "labels", &index));
  CHECK_OK(lapidary_get_metadata(model, index, NULL, NULL, &text, NULL));
  CHECK(strcmp(text, "cat\ndog") == 0);
  CHECK(lapidary_find_metadata(model, "raw", &index) ==
        LAPIDARY_ERROR_ARGUMENT);
  CHECK(strstr(lapidary_last_error(), "no key 'raw'") != NULL);
  return 0;
}
