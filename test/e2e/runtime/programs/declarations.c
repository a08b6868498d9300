// Compiles only if the runtime declares the driver and cuBLASLt as NVIDIA does.
//
// In C an enum is compatible with the integer type that it is passed as, so the
// types of two functions are compatible if, and only if, they are called alike.

#include "runtime/cuda/cublas.h"

#include <cublasLt.h>
#include <cuda.h>
#include <cudaTypedefs.h>

#define EXPECT(condition, name) _Static_assert(condition, name " differs");
#define SAME_TYPE(lhs, rhs) __builtin_types_compatible_p(lhs, rhs)
#define TEXT(word) #word
#define EXPANDED(word) TEXT(word)

#define CONSTANT(name, original, value)                                        \
  EXPECT((int)(name) == (int)(original), #original)
#include "runtime/cuda/driver_constants.def"
#define CONSTANT(name, original, value)                                        \
  EXPECT((int)(name) == (int)(original), #original)
#include "runtime/cuda/cublas_constants.def"

// cuda.h names the second version of this, which drivers before 12.8 lack.
#undef cuEventElapsedTime
extern __typeof__(*(PFN_cuEventElapsedTime_v2000)0) cuEventElapsedTime;

// cuda.h makes each name a macro for its symbol, where the two differ.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define CALL(name, suffix, parameters)                                         \
  EXPECT(SAME_TYPE(__typeof__(name), Result parameters), #name)                \
  EXPECT(__builtin_strcmp(EXPANDED(name), #name #suffix) == 0, #name #suffix)
#include "runtime/cuda/driver_calls.def"
// NOLINTEND(bugprone-macro-parentheses)

#define SAME_FIELD(ours, theirs)                                               \
  EXPECT(offsetof(LtHeuristic, ours) ==                                        \
                 offsetof(cublasLtMatmulHeuristicResult_t, theirs) &&          \
             sizeof((LtHeuristic){0}.ours) ==                                  \
                 sizeof((cublasLtMatmulHeuristicResult_t){0}.theirs),          \
         #theirs)
SAME_FIELD(algorithm, algo)
SAME_FIELD(workspaceBytes, workspaceSize)
SAME_FIELD(state, state)
EXPECT(sizeof(LtHeuristic) == sizeof(cublasLtMatmulHeuristicResult_t) &&
           _Alignof(LtHeuristic) == _Alignof(cublasLtMatmulHeuristicResult_t),
       "cublasLtMatmulHeuristicResult_t")

// NVIDIA's structs have no tags by which to name them, so from here on they
// take the place of those above, and of the handles that point to them.
#define LtAlgorithm cublasLtMatmulAlgo_t
#define LtHeuristic cublasLtMatmulHeuristicResult_t
#define LtOperation cublasLtMatmulDescOpaque_t *
#define LtLayout cublasLtMatrixLayoutOpaque_t *
#define LtPreference cublasLtMatmulPreferenceOpaque_t *

// NOLINTBEGIN(bugprone-macro-parentheses)
#define CALL(name, result, parameters)                                         \
  EXPECT(SAME_TYPE(__typeof__(name), result parameters), #name)                \
  EXPECT(__builtin_strcmp(EXPANDED(name), #name) == 0, #name)
#include "runtime/cuda/cublas_calls.def"
// NOLINTEND(bugprone-macro-parentheses)
