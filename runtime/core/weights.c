#include "runtime/core/weights.h"
#include "runtime/core/session.h"
#include "runtime/error.h"
#include "runtime/os/os.h"
#include "runtime/weights_file.h"

#include <stdio.h>
#include <string.h>

static int64_t fileBytes(const lapidary_model *model) {
  return (int64_t)sizeof(lapidary_weights_header) + model->weightBytes;
}

/// Only the header is compared: to read gigabytes would undo the mapping.
static int32_t checkFile(const lapidary_model *model, Mapping file,
                         const char *path, Error *error) {
  const lapidary_weights_header *header = file.data;
  if (file.bytes >= (int64_t)sizeof *header) {
    if (header->magic != LAPIDARY_WEIGHTS_MAGIC)
      return fail(error, LAPIDARY_ERROR_WEIGHTS, "'%s' is no weights file",
                  path);
    if (memcmp(header->digest, model->weightsFile->digest,
               sizeof header->digest) != 0)
      return fail(error, LAPIDARY_ERROR_WEIGHTS,
                  "'%s' has the weights of another model, or of another "
                  "compile; use the %s that was written with this library",
                  path, model->weightsFile->name);
  }
  if (file.bytes != fileBytes(model))
    return fail(error, LAPIDARY_ERROR_WEIGHTS,
                "'%s' has %" PRId64 " bytes, but the weights take %" PRId64
                "; it is cut short or damaged, so copy it again",
                path, file.bytes, fileBytes(model));
  return LAPIDARY_OK;
}

static bool tryPath(const char *path, Mapping *file, Error *error) {
  append(error, "; '%s': ", path);
  return osMapFile(path, file, error);
}

/// Makes `path` that of `name` in the folder of the module at `address`.
static bool placeBeside(const void *address, const char *name, char *path) {
  if (!osFindModule(address, path))
    return false;
  int folder = (int)strlen(path);
  while (folder > 0 && path[folder - 1] != PathSeparator)
    --folder;
  int room = MaxPathBytes - folder;
  return snprintf(path + folder, room, "%s", name) < room;
}

/// Tries the folder of the model's library, and then the program's.
static bool search(const lapidary_model *model, char *path, Mapping *file,
                   Error *error) {
  const char *name = model->weightsFile->name;
  char first[MaxPathBytes] = "";
  if (placeBeside(model, name, path)) {
    if (tryPath(path, file, error))
      return true;
    memcpy(first, path, sizeof first);
  }
  return placeBeside(NULL, name, path) && strcmp(path, first) != 0 &&
         tryPath(path, file, error);
}

static int32_t map(lapidary_session *session, const Options *options,
                   Error *error) {
  const lapidary_model *model = session->model;
  char path[MaxPathBytes];
  Mapping file;
  Error cause = {""};
  if (options->weights.start)
    snprintf(path, sizeof path, "%.*s", (int)options->weights.length,
             options->weights.start);
  if (options->weights.start ? !tryPath(path, &file, &cause)
                             : !search(model, path, &file, &cause))
    return fail(error, LAPIDARY_ERROR_WEIGHTS,
                "cannot open the model's weights%s; put %s beside the program "
                "or the library, or name it with the option 'weights'",
                cause.text, model->weightsFile->name);

  int32_t status = checkFile(model, file, path, error);
  if (status == LAPIDARY_OK)
    session->weights =
        (const char *)file.data + sizeof(lapidary_weights_header);
  else
    osUnmapFile(file);
  return status;
}

static void unmap(lapidary_session *session) {
  osUnmapFile((Mapping){session->weights - sizeof(lapidary_weights_header),
                        fileBytes(session->model)});
}

const WeightsLoader weightsLoader = {map, unmap};
