// How the compiler describes a model to the runtime that ships with it. Every
// field is pointer-sized, so the compiler lays a record out as a plain list.

#ifndef LAPIDARY_RUNTIME_DESCRIPTOR_H
#define LAPIDARY_RUNTIME_DESCRIPTOR_H

#include "runtime/include/lapidary.h"
#include "runtime/program.h"

/// A tensor that the host program takes or gives. Each array has an element for
/// each dimension.
typedef struct {
  /// That of its port.
  const char *name;
  int64_t dtype;
  int64_t rank;
  /// -1 where the size is dynamic.
  const int64_t *shape;
  /// For a dynamic dimension of an input, its place in the sizes; else -1.
  const int64_t *slots;
  const char *const *dimensionNames;
  /// Where an input's default is in the weights; -1 if it has none.
  int64_t defaultOffset;
  const int64_t *defaultShape;
} lapidary_part;

enum { MaxSequenceRank = 8 };

/// Where one of a sequence's tensors is among the elements of all.
typedef struct {
  int64_t offset;
  int64_t rank;
  /// 1 beyond the rank.
  int64_t shape[MaxSequenceRank];
} lapidary_sequence_row;

/// An input or an output as the caller sees it. Its parts are:
///
///   a tensor       itself, with each string as its number in the table
///   a sequence     the elements of its tensors, one after another and at least
///                  a byte each; then an int64 matrix of
///                  `lapidary_sequence_row`
///   one with keys  the keys; then the values
///
/// An output that is a tensor, but whose rank only the run knows, has the parts
/// of a sequence of one. Such an input has its elements as a vector; then an
/// empty tensor whose sizes are 0, the rank, and a row's `shape`.
///
/// Before those, an optional has an int64 that is 1 if the value is present.
typedef struct {
  int64_t kind;
  int64_t isOptional;
  /// The first of the value's own parts.
  int64_t part;
  /// What describes the tensor, the values, or each tensor of the sequence.
  /// With the parts of a sequence it is none of them, and may have the rank -1.
  const lapidary_part *type;
} lapidary_port;

typedef struct {
  int64_t count;
  const lapidary_port *ports;
} lapidary_ports;

/// An output that the session keeps, for an input of the next run. Each is one
/// part, which no port has.
typedef struct {
  int64_t input, output;
  /// The program takes and gives the tensor with this axis moved to the front.
  int64_t outerAxis;
  /// Whether the size on that axis may change from run to run.
  int64_t grows;
  /// For each dimension, the place in the sizes of the one that it is equal to;
  /// -1 if it is fixed, or grows.
  const int64_t *sources;
} lapidary_state;

/// A function of the application's, which --extern-op has bound.
typedef struct {
  const char *symbol;
  int32_t (*function)(lapidary_call *call);
} lapidary_extern;

/// One kernel launch of the host program.
typedef struct {
  /// An index into each variant's kernels, or into the device's.
  int64_t kernel;
  /// Its nodes, and what tells it from their other steps.
  const char *nodes;
  /// The message for when the kernel meets an index out of range.
  const char *failure;
} lapidary_step;

/// The kernels for one level of the instruction set.
typedef struct {
  int64_t level;
  /// How many of that level's extensions they need too.
  int64_t extensions;
  const lapidary_kernel *kernels;
} lapidary_variant;

/// What a model knows of the file that has its weights.
typedef struct {
  const struct WeightsLoader *loader;
  const char *name;
  uint64_t digest[2];
} lapidary_weights_file;

enum { ModelTextCount = LAPIDARY_GRAPH_DESCRIPTION };

/// What a model says of itself.
typedef struct {
  int64_t version;
  /// Of the pairs of a key and a value.
  int64_t count;
  /// Where each text starts, and then where another would.
  const int64_t *starts;
  /// Those of lapidary_get_model_text(), and then each key and its value. Each
  /// is followed by a zero byte.
  const char *texts;
} lapidary_metadata;

struct lapidary_model {
  /// First in every release.
  const struct Dispatch *dispatch;
  lapidary_program program;
  /// One of these two is NULL.
  const char *weights;
  const lapidary_weights_file *weightsFile;
  int64_t weightBytes;
  int64_t sizeCount;
  int64_t arenaCount;
  int64_t inputCount;
  const lapidary_part *inputs;
  int64_t outputCount;
  const lapidary_part *outputs;
  lapidary_ports inputPorts;
  lapidary_ports outputPorts;
  int64_t stateCount;
  const lapidary_state *states;
  /// The strings that the program knows by number, from "" on; none unless it
  /// has to do with strings. Each is followed by a zero byte, and then the
  /// next.
  int64_t stringCount;
  const int64_t *stringLengths;
  const char *strings;
  const lapidary_extern *externs;
  int64_t stepCount;
  const lapidary_step *steps;
  int64_t variantCount;
  /// From the worst to the best.
  const lapidary_variant *variants;
  /// A CUDA model has this, and no variants.
  const struct lapidary_cuda_code *cuda;
  const lapidary_metadata *metadata;
};

#endif // LAPIDARY_RUNTIME_DESCRIPTOR_H
