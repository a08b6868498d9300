// The C API of every library that Lapidary compiles.
//
// Signatures hold only fixed-width integers, pointers and UTF-8 strings, so
// that a binding in any language is a line for each function.
//
// Unless it says otherwise, a function returns LAPIDARY_OK, or another code
// with a message in lapidary_last_error(). The library never aborts or prints.

#ifndef LAPIDARY_H
#define LAPIDARY_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/// A compiled model, from NAME_model(). It is constant and is never freed.
typedef struct lapidary_model lapidary_model;

/// The memory and the threads that run a model. A session is for one thread at
/// a time. Sessions share their model's weights, and may run at once.
typedef struct lapidary_session lapidary_session;

#define LAPIDARY_OK 0
/// A null pointer, an index out of range or an unknown name.
#define LAPIDARY_ERROR_ARGUMENT 1
/// An option that is unknown or malformed.
#define LAPIDARY_ERROR_OPTION 2
/// A dtype, shape, byte count or alignment that does not suit the model.
#define LAPIDARY_ERROR_TENSOR 3
/// An index out of range in the data.
#define LAPIDARY_ERROR_DATA 4
/// A call that came too early, such as a run with an input unset.
#define LAPIDARY_ERROR_STATE 5
/// Memory ran out, or would exceed the option `memory_limit`.
#define LAPIDARY_ERROR_MEMORY 6
/// The machine lacks the CPU, GPU, driver or library that the model needs, or
/// the model lacks the function.
#define LAPIDARY_ERROR_UNSUPPORTED 7
/// The CUDA driver or cuBLASLt reported a failure.
#define LAPIDARY_ERROR_DEVICE 8

// Element types have ONNX's codes. A bool is a byte that holds 0 or 1.
#define LAPIDARY_FLOAT32 1
#define LAPIDARY_UINT8 2
#define LAPIDARY_INT8 3
#define LAPIDARY_UINT16 4
#define LAPIDARY_INT16 5
#define LAPIDARY_INT32 6
#define LAPIDARY_INT64 7
#define LAPIDARY_BOOL 9
#define LAPIDARY_FLOAT16 10
#define LAPIDARY_FLOAT64 11
#define LAPIDARY_UINT32 12
#define LAPIDARY_UINT64 13
#define LAPIDARY_BFLOAT16 16

/// The message of the calling thread's latest failure, or "".
const char *lapidary_last_error(void);

// What a model takes and gives. Strings and shapes last as long as the model.

/// Each returns the count, or -1 for a null model. Required inputs come first;
/// the rest have defaults.
int32_t lapidary_input_count(const lapidary_model *model);
int32_t lapidary_required_input_count(const lapidary_model *model);
int32_t lapidary_output_count(const lapidary_model *model);

/// A dynamic dimension has the size -1. Pass NULL for what is not wanted.
int32_t lapidary_input_info(const lapidary_model *model, int32_t index,
                            const char **name, int32_t *dtype,
                            const int64_t **shape, int32_t *rank);
int32_t lapidary_output_info(const lapidary_model *model, int32_t index,
                             const char **name, int32_t *dtype,
                             const int64_t **shape, int32_t *rank);

/// The name of a dynamic dimension, such as "batch"; "" if it has none.
int32_t lapidary_input_dim_name(const lapidary_model *model, int32_t index,
                                int32_t axis, const char **name);
int32_t lapidary_output_dim_name(const lapidary_model *model, int32_t index,
                                 int32_t axis, const char **name);

int32_t lapidary_find_input(const lapidary_model *model, const char *name,
                            int32_t *index);
int32_t lapidary_find_output(const lapidary_model *model, const char *name,
                             int32_t *index);

// Sessions.

/// `options` is NULL, or pairs such as "threads=2;profile=1". A value may be
/// double-quoted.
///
///   threads=N       the threads of a run, the caller's among them; by default
///                   the physical cores that the process may use
///   cpu=x86-64-vN   use no code above this level: v2, v3 or v4
///   profile=1       time each step, for lapidary_get_step_profile()
///
/// A CUDA model has no use for `threads` and `cpu`, and it alone takes these:
///
///   device=N        the GPU, as CUDA numbers them; by default 0
///   memory_limit=N  the most device memory to use, in bytes, or with K, M or G
///   graphs=0        launch each kernel, and replay no CUDA graph
///   cublas=0        use the model's own kernels, and do not load cuBLASLt
int32_t lapidary_session_create(const lapidary_model *model,
                                const char *options,
                                lapidary_session **session);

/// Does nothing if `session` is NULL.
void lapidary_session_destroy(lapidary_session *session);

/// Returns the x86-64 level of the code that the session picked: 2, 3 or 4.
/// Returns 0 for a CUDA model, and -1 for a null session.
int32_t lapidary_session_cpu_level(const lapidary_session *session);

/// Returns the number of threads that a run may use, or -1 for a null session.
int32_t lapidary_session_threads(const lapidary_session *session);

// Running. Tensors are dense and in row-major order.

/// `data` is borrowed, not copied, and stays set from run to run. It needs only
/// its element's alignment, and may be an output of the latest run.
int32_t lapidary_set_input(lapidary_session *session, int32_t index,
                           int32_t dtype, const int64_t *shape, int32_t rank,
                           const void *data, int64_t bytes);

/// Sets an input to memory that the session owns, for the caller to fill. The
/// memory is valid until this is next called for the same input.
int32_t lapidary_input_buffer(lapidary_session *session, int32_t index,
                              int32_t dtype, const int64_t *shape, int32_t rank,
                              void **data);

/// Unsets an input. One that has a default goes back to it.
int32_t lapidary_reset_input(lapidary_session *session, int32_t index);

/// Has every later run write an output to `data`, which holds `bytes` and may
/// overlap an input. NULL goes back to the session's own memory.
int32_t lapidary_set_output(lapidary_session *session, int32_t index,
                            void *data, int64_t bytes);

int32_t lapidary_run(lapidary_session *session);

/// The results are valid until the next run returns. Pass NULL for what is not
/// wanted.
int32_t lapidary_get_output(lapidary_session *session, int32_t index,
                            const int64_t **shape, int32_t *rank,
                            const void **data);

// CUDA. The calls above take and give host memory on every target. These take
// and give the memory of the session's device, and the two mix freely. For any
// other model they return LAPIDARY_ERROR_UNSUPPORTED.

/// Returns the number of the session's GPU, or -1 if it has none.
int32_t lapidary_session_device(const lapidary_session *session);

/// A line for people that names the GPU, the code that the session picked and
/// the cuBLASLt that it uses. It lasts as long as the session.
int32_t lapidary_describe_device(const lapidary_session *session,
                                 const char **description);

/// As lapidary_set_input(). Each run copies `data` first, on the device, unless
/// it is aligned to 64 bytes.
int32_t lapidary_set_device_input(lapidary_session *session, int32_t index,
                                  int32_t dtype, const int64_t *shape,
                                  int32_t rank, const void *data,
                                  int64_t bytes);

/// Has every later run leave an output on the device: in `data`, which holds
/// `bytes`, or if that is NULL, in the session's own memory.
/// lapidary_set_output() brings it back to the host.
int32_t lapidary_set_device_output(lapidary_session *session, int32_t index,
                                   void *data, int64_t bytes);

/// As lapidary_get_output(). Every output is on the device, even one that the
/// run has copied to the host.
int32_t lapidary_get_device_output(lapidary_session *session, int32_t index,
                                   const int64_t **shape, int32_t *rank,
                                   const void **data);

/// Has every later run put its work on `stream`, a CUstream or cudaStream_t of
/// the device's primary context. NULL is CUDA's legacy default stream. A run
/// that leaves all its outputs on the device then returns without waiting.
int32_t lapidary_set_stream(lapidary_session *session, void *stream);

/// Goes back to the session's own stream, on which every run waits.
int32_t lapidary_reset_stream(lapidary_session *session);

/// Waits for the runs that returned without waiting, and reports how they
/// ended: with LAPIDARY_ERROR_DATA, say, for an index out of range.
int32_t lapidary_synchronize(lapidary_session *session);

// Profiling. A step is one kernel, and computes one or more of the nodes.

/// Returns the count, or -1 for a null model.
int32_t lapidary_step_count(const lapidary_model *model);

/// What a step took in the latest run of a session that has "profile=1".
/// `flops` and `bytes` are the compiler's estimates of the work. Pass NULL for
/// what is not wanted.
int32_t lapidary_get_step_profile(const lapidary_session *session,
                                  int32_t index, const char **nodes,
                                  int64_t *nanoseconds, int64_t *flops,
                                  int64_t *bytes);

#ifdef __cplusplus
}
#endif

#endif // LAPIDARY_H
