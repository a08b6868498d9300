// What a model says of itself, answered from its descriptor.

#ifndef LAPIDARY_RUNTIME_CORE_METADATA_H
#define LAPIDARY_RUNTIME_CORE_METADATA_H

#include "runtime/dispatch.h"

int32_t getModelText(const lapidary_model *model, int32_t field,
                     const char **text, int64_t *length, Error *error);
int32_t getModelVersion(const lapidary_model *model, int64_t *version,
                        Error *error);
int32_t metadataCount(const lapidary_model *model);
int32_t getMetadata(const lapidary_model *model, int32_t index,
                    const char **key, int64_t *keyLength, const char **value,
                    int64_t *valueLength, Error *error);
int32_t findMetadata(const lapidary_model *model, const char *key,
                     int32_t *index, Error *error);

#endif // LAPIDARY_RUNTIME_CORE_METADATA_H
