// How the compiler describes a model to the runtime that ships with it. Every
// field is pointer-sized, so the compiler lays a record out as a plain list.

#ifndef LAPIDARY_RUNTIME_DESCRIPTOR_H
#define LAPIDARY_RUNTIME_DESCRIPTOR_H

#include "runtime/cuda/program.h"
#include "runtime/program.h"

/// An input or an output. Each array has an element for each dimension.
typedef struct {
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
} lapidary_port;

/// One kernel launch of the host program.
typedef struct {
  /// An index into each variant's kernels, or into the device's.
  int64_t kernel;
  const char *nodes;
  /// The message for when the kernel meets an index out of range.
  const char *failure;
} lapidary_step;

/// The kernels for one x86-64 level.
typedef struct {
  int64_t level;
  const lapidary_kernel *kernels;
} lapidary_variant;

/// The kernels of a CUDA model.
typedef struct {
  int64_t imageCount;
  /// PTX and then cubins, each in rising order of architecture.
  const lapidary_cuda_image *images;
  int64_t kernelCount;
  const lapidary_cuda_kernel *kernels;
  const lapidary_cuda_step *steps;
  int64_t requiresCublas;
  int64_t allowsTf32;
} lapidary_cuda_code;

struct lapidary_model {
  /// First in every release.
  const struct Dispatch *dispatch;
  lapidary_program program;
  const char *weights;
  int64_t weightBytes;
  int64_t sizeCount;
  int64_t arenaCount;
  int64_t inputCount;
  const lapidary_port *inputs;
  int64_t outputCount;
  const lapidary_port *outputs;
  int64_t stepCount;
  const lapidary_step *steps;
  int64_t variantCount;
  /// In rising order of level.
  const lapidary_variant *variants;
  /// A CUDA model has this, and no variants.
  const lapidary_cuda_code *cuda;
};

#endif // LAPIDARY_RUNTIME_DESCRIPTOR_H
