// The public functions for a model's metadata.

#include "runtime/api/forwarding.h"

PUBLIC int32_t lapidary_get_model_text(const lapidary_model *model,
                                       int32_t field, const char **text,
                                       int64_t *length) {
  return CALL(getModelText, model, field, text, length);
}

PUBLIC int32_t lapidary_get_model_version(const lapidary_model *model,
                                          int64_t *version) {
  return CALL(getModelVersion, model, version);
}

PUBLIC int32_t lapidary_metadata_count(const lapidary_model *model) {
  return QUERY(metadataCount, model);
}

PUBLIC int32_t lapidary_get_metadata(const lapidary_model *model, int32_t index,
                                     const char **key, int64_t *keyLength,
                                     const char **value, int64_t *valueLength) {
  return CALL(getMetadata, model, index, key, keyLength, value, valueLength);
}

PUBLIC int32_t lapidary_find_metadata(const lapidary_model *model,
                                      const char *key, int32_t *index) {
  return CALL(findMetadata, model, key, index);
}
