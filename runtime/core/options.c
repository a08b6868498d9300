#include "runtime/core/options.h"
#include "runtime/arch/levels.h"
#include "runtime/error.h"
#include "runtime/os/os.h"

#include <string.h>

enum { MaxThreads = 1024 };

static bool equals(Span span, const char *text) {
  return strlen(text) == span.length &&
         strncmp(span.start, text, span.length) == 0;
}

static bool parseNumber(Span value, int64_t least, int64_t most,
                        int64_t *number) {
  *number = 0;
  for (size_t i = 0; i < value.length; ++i) {
    int digit = value.start[i] - '0';
    if (digit < 0 || digit > 9 || *number > (most - digit) / 10)
      return false;
    *number = *number * 10 + digit;
  }
  return value.length > 0 && *number >= least;
}

static bool parseSwitch(Span value, bool *isOn) {
  *isOn = equals(value, "1");
  return *isOn || equals(value, "0");
}

static bool parseThreads(Span value, Options *options) {
  int64_t threads;
  bool isValid = parseNumber(value, 1, MaxThreads, &threads);
  options->threads = (int32_t)threads;
  return isValid;
}

static bool parseCpu(Span value, Options *options) {
  for (int32_t level = lowestCpuLevel; level <= HighestCpuLevel; ++level) {
    size_t length = strlen(nameCpuLevel(level));
    if (value.length < length ||
        !equals((Span){value.start, length}, nameCpuLevel(level)))
      continue;
    Span rest = {value.start + length, value.length - length};
    options->highestLevel = level;
    options->mostExtensions = INT32_MAX;
    for (int32_t count = 0; nameCpuExtensions(level, count); ++count)
      if (equals(rest, nameCpuExtensions(level, count)))
        options->mostExtensions = count;
    return rest.length == 0 || options->mostExtensions != INT32_MAX;
  }
  return false;
}

static bool parseSeed(Span value, Options *options) {
  return parseNumber(value, 0, (INT64_C(1) << 48) - 1, &options->seed);
}

static bool parseProfile(Span value, Options *options) {
  return parseSwitch(value, &options->profile);
}

static bool parseWeights(Span value, Options *options) {
  options->weights = value;
  return value.length > 0 && value.length < MaxPathBytes;
}

static bool parseDevice(Span value, Options *options) {
  int64_t device;
  bool isValid = parseNumber(value, 0, INT32_MAX, &device);
  options->device = (int32_t)device;
  return isValid;
}

static bool parseGpu(Span value, Options *options) {
  int64_t architecture = 0;
  bool isValid = value.length > 3 && equals((Span){value.start, 3}, "sm_") &&
                 parseNumber((Span){value.start + 3, value.length - 3}, 75,
                             INT32_MAX, &architecture);
  options->highestArchitecture = (int32_t)architecture;
  return isValid;
}

static bool parseMemoryLimit(Span value, Options *options) {
  int shift = 0;
  for (int i = 0; i < 3 && value.length > 0; ++i)
    if (value.start[value.length - 1] == "KMG"[i])
      shift = 10 * (i + 1);
  value.length -= shift != 0;
  int64_t count;
  bool isValid = parseNumber(value, 1, INT64_MAX >> shift, &count);
  options->memoryLimit = count << shift;
  return isValid;
}

static bool parseGraphs(Span value, Options *options) {
  return parseSwitch(value, &options->graphs);
}

static bool parseCublas(Span value, Options *options) {
  return parseSwitch(value, &options->cublas);
}

static const struct {
  const char *key;
  const char *values;
  bool (*parse)(Span value, Options *options);
  bool needsDevice;
} known[] = {
    {"threads", "1 to 1024", parseThreads, false},
    {"cpu", cpuLevelChoices, parseCpu, false},
    {"seed", "0 to 2^48 - 1", parseSeed, false},
    {"profile", "0 or 1", parseProfile, false},
    {"weights", "a file's path", parseWeights, false},
    {"device", "a GPU's number, from 0", parseDevice, true},
    {"gpu", "sm_ and a number from 75 on", parseGpu, true},
    {"memory_limit", "a number of bytes, which may end in K, M or G",
     parseMemoryLimit, true},
    {"graphs", "0 or 1", parseGraphs, true},
    {"cublas", "0 or 1", parseCublas, true},
};

enum { KnownCount = sizeof known / sizeof *known };

static int32_t rejectOption(const char *fault, Span key, Error *error) {
  fail(error, LAPIDARY_ERROR_OPTION,
       "%s option '%.*s'; write key=value;key=value with the keys", fault,
       (int)key.length, key.start);
  for (int i = 0; i < KnownCount; ++i)
    append(error, "%s %s (%s)", i ? "," : "", known[i].key, known[i].values);
  return LAPIDARY_ERROR_OPTION;
}

static int32_t applyOption(Span key, Span value, Options *options,
                           Error *error) {
  for (int i = 0; i < KnownCount; ++i) {
    if (!equals(key, known[i].key))
      continue;
    if (known[i].needsDevice)
      options->deviceKey = known[i].key;
    if (known[i].parse(value, options))
      return LAPIDARY_OK;
    return fail(error, LAPIDARY_ERROR_OPTION,
                "option '%s' is '%.*s', but must be %s", known[i].key,
                (int)value.length, value.start, known[i].values);
  }
  return rejectOption("unknown", key, error);
}

/// Skips space, and then `character` if it is next.
static bool accept(const char **cursor, char character) {
  *cursor += strspn(*cursor, " ");
  if (**cursor != character)
    return false;
  *cursor += character != '\0';
  return true;
}

static Span takeUntil(const char **cursor, const char *stops) {
  Span span = {*cursor, strcspn(*cursor, stops)};
  *cursor += span.length;
  return span;
}

static Span trimEnd(Span span) {
  while (span.length > 0 && span.start[span.length - 1] == ' ')
    --span.length;
  return span;
}

/// Takes `=value`, up to the end of the pair.
static bool takeValue(const char **cursor, Span *value) {
  if (!accept(cursor, '='))
    return false;
  if (!accept(cursor, '"')) {
    *value = trimEnd(takeUntil(cursor, ";"));
    return true;
  }
  *value = takeUntil(cursor, "\"");
  return accept(cursor, '"') && (accept(cursor, ';') || accept(cursor, '\0'));
}

int32_t parseOptions(const char *text, Options *options, Error *error) {
  *options = (Options){.highestLevel = HighestCpuLevel,
                       .mostExtensions = INT32_MAX,
                       .highestArchitecture = INT32_MAX,
                       .graphs = true,
                       .cublas = true};
  while (text && !accept(&text, '\0')) {
    if (accept(&text, ';'))
      continue;
    Span key = trimEnd(takeUntil(&text, "=;")), value;
    int32_t status = takeValue(&text, &value)
                         ? applyOption(key, value, options, error)
                         : rejectOption("malformed", key, error);
    if (status != LAPIDARY_OK)
      return status;
  }
  return LAPIDARY_OK;
}
