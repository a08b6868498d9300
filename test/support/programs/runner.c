// Runs a shared library of `--name m` where the tests cannot load it
// themselves: under an emulator. support/aarch64.py writes the commands on
// standard input, and reads the answers from standard output.
//
// A number is an int64, and a block is its length and its bytes. A tensor is
// its dtype, its rank, its sizes, and then one block, or one for each string.
// If a call fails, its message goes to standard error, and its code is the
// exit status.

// NOLINTBEGIN(concurrency-mt-unsafe): only the main thread runs this file.
// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming)
#define _GNU_SOURCE

#include "lapidary.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

enum Command { Open, Reset, SetTensor, SetKeys, StartSequence, Append, Run };
enum { MaxRank = 32, DtypeCount = 32, CacheLine = 64, OwnFailure = 100 };

typedef struct {
  int32_t dtype, rank;
  int64_t shape[MaxRank], count, bytes;
  void *data;
} Tensor;

/// Of guard_pages.c, which is linked in.
extern int guardsEnds;

static void *library;
static const lapidary_model *model;
static lapidary_session *session;
/// The first thing that the harness sends.
static int64_t bitsOfDtype[DtypeCount];

static void fail(int status, const char *message) {
  fputs(message, stderr);
  exit(status);
}

static void *find(const char *name) {
  void *symbol = dlsym(library, name);
  if (!symbol)
    fail(OwnFailure, dlerror());
  return symbol;
}

#define API(name) ((__typeof__(&lapidary_##name))find("lapidary_" #name))
#define CALL(name, ...) check(API(name)(__VA_ARGS__))

static void check(int32_t status) {
  if (status != LAPIDARY_OK)
    fail(status, API(last_error)());
}

static void readBytes(void *data, int64_t bytes) {
  if (fread(data, 1, bytes, stdin) != (size_t)bytes)
    fail(OwnFailure, "the commands are cut short");
}

static int64_t readNumber(void) {
  int64_t number;
  readBytes(&number, sizeof number);
  return number;
}

/// The memory lies against a guard page. It is never freed, as a session
/// borrows its inputs.
static void *allocateGuarded(int64_t bytes) {
  void *memory;
  if (posix_memalign(&memory, CacheLine, bytes) != 0)
    fail(OwnFailure, "out of memory");
  return memory;
}

static char *readText(int64_t *length) {
  *length = readNumber();
  if (*length < 0 || *length > INT32_MAX)
    fail(OwnFailure, "a text has a wrong length");
  char *text = calloc(*length + 1, 1);
  readBytes(text, *length);
  return text;
}

static int64_t countElements(const int64_t *shape, int32_t rank) {
  int64_t count = 1;
  for (int32_t axis = 0; axis < rank; ++axis)
    count *= shape[axis];
  return count;
}

static Tensor readTensor(void) {
  Tensor tensor = {.dtype = (int32_t)readNumber()};
  tensor.rank = (int32_t)readNumber();
  if (tensor.rank > MaxRank)
    fail(OwnFailure, "the rank is too high");
  for (int32_t axis = 0; axis < tensor.rank; ++axis)
    tensor.shape[axis] = readNumber();
  tensor.count = countElements(tensor.shape, tensor.rank);
  if (tensor.dtype != LAPIDARY_STRING) {
    tensor.bytes = readNumber();
    tensor.data = allocateGuarded(tensor.bytes);
    readBytes(tensor.data, tensor.bytes);
    return tensor;
  }
  tensor.bytes = tensor.count * (int64_t)(sizeof(char *) + sizeof(int64_t));
  tensor.data = allocateGuarded(tensor.bytes);
  char **texts = (char **)tensor.data;
  int64_t *lengths = (int64_t *)(texts + tensor.count);
  for (int64_t i = 0; i < tensor.count; ++i)
    texts[i] = readText(&lengths[i]);
  return tensor;
}

static void writeNumber(int64_t number) {
  fwrite(&number, sizeof number, 1, stdout);
}

static void writeBlock(const void *data, int64_t bytes) {
  writeNumber(bytes);
  if (bytes)
    fwrite(data, 1, bytes, stdout);
}

static void writeTensor(int32_t dtype, const int64_t *shape, int32_t rank,
                        const void *data) {
  writeNumber(dtype);
  writeNumber(rank);
  for (int32_t axis = 0; axis < rank; ++axis)
    writeNumber(shape[axis]);
  int64_t count = countElements(shape, rank);
  if (dtype != LAPIDARY_STRING) {
    writeBlock(data, (count * bitsOfDtype[dtype] + 7) / 8);
    return;
  }
  const char *const *texts = (const char *const *)data;
  for (int64_t i = 0; i < count; ++i)
    writeBlock(texts[i], ((const int64_t *)(texts + count))[i]);
}

/// Writes the kind, whether it is optional, whether it is present, and then
/// what it holds: a count and tensors, or keys and a tensor, or a tensor.
static void writeOutput(int32_t index) {
  int32_t dtype, kind, isOptional, keyDtype, isPresent, rank;
  CALL(output_info, model, index, NULL, &dtype, NULL, NULL);
  CALL(output_kind, model, index, &kind, &isOptional, &keyDtype);
  CALL(output_present, session, index, &isPresent);
  writeNumber(kind);
  writeNumber(isOptional);
  writeNumber(isPresent);
  if (!isPresent)
    return;

  const int64_t *shape;
  const void *data;
  int64_t count;
  if (kind == LAPIDARY_SEQUENCE) {
    CALL(get_sequence_length, session, index, &count);
    writeNumber(count);
    for (int64_t i = 0; i < count; ++i) {
      CALL(get_sequence_tensor, session, index, i, &shape, &rank, &data);
      writeTensor(dtype, shape, rank, data);
    }
    return;
  }
  if (keyDtype) {
    CALL(get_output_keys, session, index, &count, &data);
    writeTensor(keyDtype, &count, 1, data);
  }
  CALL(get_output, session, index, &shape, &rank, &data);
  writeTensor(dtype, shape, rank, data);
}

/// Answers with the level of the code that the session picked. Sessions have
/// their guards at the ends and at the starts by turns.
static void openSession(void) {
  if (session)
    guardsEnds = !guardsEnds;
  API(session_destroy)(session);
  int64_t length;
  char *options = readText(&length);
  CALL(session_create, model, options, &session);
  free(options);
  writeNumber(API(session_cpu_level)(session));
}

static void run(void) {
  CALL(run, session);
  int32_t count = API(output_count)(model);
  writeNumber(count);
  for (int32_t index = 0; index < count; ++index)
    writeOutput(index);
}

/// An input goes by its name, or by its index if the name is empty.
static void setInput(int64_t command) {
  int32_t index = (int32_t)readNumber();
  int64_t length;
  char *name = readText(&length);
  if (length)
    CALL(find_input, model, name, &index);
  free(name);

  if (command == Reset) {
    CALL(reset_input, session, index);
    return;
  }
  if (command == StartSequence) {
    CALL(start_sequence, session, index);
    return;
  }
  Tensor x = readTensor();
  if (command == SetKeys)
    CALL(set_input_keys, session, index, x.dtype, x.count, x.data, x.bytes);
  else if (command == Append)
    CALL(append_to_sequence, session, index, x.dtype, x.shape, x.rank, x.data,
         x.bytes);
  else
    CALL(set_input, session, index, x.dtype, x.shape, x.rank, x.data, x.bytes);
}

int main(int argc, char **argv) {
  if (argc != 2)
    fail(OwnFailure, "usage: runner LIBRARY");
  library = dlopen(argv[1], RTLD_NOW);
  if (!library)
    fail(OwnFailure, dlerror());
  model = ((const lapidary_model *(*)(void))find("m_model"))();
  readBytes(bitsOfDtype, sizeof bitsOfDtype);

  int64_t command;
  while (fread(&command, sizeof command, 1, stdin) == 1) {
    if (command == Open)
      openSession();
    else if (command == Run)
      run();
    else
      setInput(command);
  }
  API(session_destroy)(session);
  return 0;
}
// NOLINTEND(concurrency-mt-unsafe)
