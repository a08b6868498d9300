#include "runtime/core/metadata.h"
#include "runtime/descriptor.h"
#include "runtime/error.h"

#include <string.h>

static void getText(const lapidary_model *model, int64_t place,
                    const char **text, int64_t *length) {
  const int64_t *start = &model->metadata->starts[place];
  if (text)
    *text = model->metadata->texts + start[0];
  if (length)
    *length = start[1] - start[0] - 1;
}

static int64_t placeOfKey(int32_t index) {
  return ModelTextCount + 2 * (int64_t)index;
}

int32_t getModelText(const lapidary_model *model, int32_t field,
                     const char **text, int64_t *length, Error *error) {
  if (field < 1 || field > ModelTextCount)
    return fail(error, LAPIDARY_ERROR_ARGUMENT,
                "there is no field %d; a model has the texts 1 to %d", field,
                ModelTextCount);
  getText(model, field - 1, text, length);
  return LAPIDARY_OK;
}

int32_t getModelVersion(const lapidary_model *model, int64_t *version,
                        Error *error) {
  if (!version)
    return fail(error, LAPIDARY_ERROR_ARGUMENT, "'version' is NULL");
  *version = model->metadata->version;
  return LAPIDARY_OK;
}

int32_t metadataCount(const lapidary_model *model) {
  return (int32_t)model->metadata->count;
}

int32_t getMetadata(const lapidary_model *model, int32_t index,
                    const char **key, int64_t *keyLength, const char **value,
                    int64_t *valueLength, Error *error) {
  if (index < 0 || index >= metadataCount(model))
    return fail(error, LAPIDARY_ERROR_ARGUMENT,
                "there is no entry %d; the model's metadata has %d", index,
                metadataCount(model));
  getText(model, placeOfKey(index), key, keyLength);
  getText(model, placeOfKey(index) + 1, value, valueLength);
  return LAPIDARY_OK;
}

int32_t findMetadata(const lapidary_model *model, const char *key,
                     int32_t *index, Error *error) {
  if (!key || !index)
    return fail(error, LAPIDARY_ERROR_ARGUMENT, "'key' or 'index' is NULL");
  int64_t wanted = (int64_t)strlen(key), length = 0;
  const char *text = NULL;
  for (int32_t i = 0; i < metadataCount(model); ++i) {
    getText(model, placeOfKey(i), &text, &length);
    if (length == wanted && strcmp(text, key) == 0) {
      *index = i;
      return LAPIDARY_OK;
    }
  }
  return fail(error, LAPIDARY_ERROR_ARGUMENT,
              "the model's metadata has no key '%s'", key);
}
