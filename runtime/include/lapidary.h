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

/// One run of a node that is bound to a function of the application's.
typedef struct lapidary_call lapidary_call;

#define LAPIDARY_OK 0
/// A null pointer, an index out of range or an unknown name.
#define LAPIDARY_ERROR_ARGUMENT 1
/// An option that is unknown or malformed.
#define LAPIDARY_ERROR_OPTION 2
/// A dtype, shape, byte count or alignment that does not suit the model.
#define LAPIDARY_ERROR_TENSOR 3
/// An index out of range in the data, or a text that is no number.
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
/// A function that --extern-op has bound reported a failure.
#define LAPIDARY_ERROR_EXTERN 9
/// The weights file is missing, cut short, or not this library's.
#define LAPIDARY_ERROR_WEIGHTS 10
/// lapidary_cancel() has stopped the run.
#define LAPIDARY_ERROR_CANCELLED 11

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
#define LAPIDARY_FLOAT8E4M3FN 17
#define LAPIDARY_FLOAT8E4M3FNUZ 18
#define LAPIDARY_FLOAT8E5M2 19
#define LAPIDARY_FLOAT8E5M2FNUZ 20
#define LAPIDARY_FLOAT8E8M0 24
// The real part, and then the imaginary one.
#define LAPIDARY_COMPLEX64 14
#define LAPIDARY_COMPLEX128 15
// Packed, two or four to a byte, with the first in the lowest bits.
#define LAPIDARY_UINT4 21
#define LAPIDARY_INT4 22
#define LAPIDARY_FLOAT4E2M1 23
#define LAPIDARY_UINT2 25
#define LAPIDARY_INT2 26
// Packed likewise, four to three bytes.
#define LAPIDARY_FLOAT6E2M3 27
#define LAPIDARY_FLOAT6E3M2 28
/// The data is a `const char *` for each element, to a text that ends in a zero
/// byte. For texts that may hold zero bytes, an int64_t length for each follows
/// the last pointer: always in what the library gives, and in what it is given
/// if `bytes` counts them. The library copies the texts that it is given.
#define LAPIDARY_STRING 8

// The kinds of inputs and outputs.
#define LAPIDARY_TENSOR 1
/// Any number of tensors of one dtype, each of its own shape.
#define LAPIDARY_SEQUENCE 2
/// `n` keys, and a tensor of their values, of shape [n].
#define LAPIDARY_MAP 3
/// `n` maps with the same `c` keys, as ZipMap gives: the keys, and a tensor of
/// shape [n, c] with a row of values for each map.
#define LAPIDARY_MAP_SEQUENCE 4

/// The message of the calling thread's latest failure, or "".
const char *lapidary_last_error(void);

// What a model takes and gives. Strings and shapes last as long as the model.

/// Each returns the count, or -1 for a null model. Required inputs come first;
/// the rest have defaults.
int32_t lapidary_input_count(const lapidary_model *model);
int32_t lapidary_required_input_count(const lapidary_model *model);
int32_t lapidary_output_count(const lapidary_model *model);

/// A dynamic dimension has the size -1. Pass NULL for what is not wanted. For a
/// map these describe its values; for a sequence each of its tensors. The rank
/// is -1 if only a run can tell it.
int32_t lapidary_input_info(const lapidary_model *model, int32_t index,
                            const char **name, int32_t *dtype,
                            const int64_t **shape, int32_t *rank);
int32_t lapidary_output_info(const lapidary_model *model, int32_t index,
                             const char **name, int32_t *dtype,
                             const int64_t **shape, int32_t *rank);

/// Gives the kind, such as LAPIDARY_TENSOR; 1 if the value is of an optional
/// type, so that it may be absent, or else 0; and the dtype of a map's keys, or
/// else 0. Pass NULL for what is not wanted.
int32_t lapidary_input_kind(const lapidary_model *model, int32_t index,
                            int32_t *kind, int32_t *isOptional,
                            int32_t *keyDtype);
int32_t lapidary_output_kind(const lapidary_model *model, int32_t index,
                             int32_t *kind, int32_t *isOptional,
                             int32_t *keyDtype);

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
///   cpu=LEVEL       use no code above this level: x86-64-v2, x86-64-v3 or
///                   x86-64-v4; on AArch64, neon, dotprod, i8mm or bf16. To
///                   bound a level's extensions too, add -plain or -vnni to
///                   x86-64-v3 or x86-64-v4, or -bf16 or -amx to x86-64-v4
///   seed=N          for random ops that have none of their own; by default 0
///   profile=1       time each step, for lapidary_get_step_profile()
///   weights=PATH    the file of --weights external; by default NAME.weights
///                   beside the library, or else beside the program
///
/// A CUDA model has no use for `threads` and `cpu`, and it alone takes these:
///
///   device=N        the GPU, as CUDA numbers them; by default 0
///   memory_limit=N  the most device memory to use, in bytes, or with K, M or G
///   gpu=sm_80       take the code that this older GPU would get
///   graphs=0        launch each kernel, and replay no CUDA graph
///   cublas=0        use the model's own kernels, and do not load cuBLASLt
int32_t lapidary_session_create(const lapidary_model *model,
                                const char *options,
                                lapidary_session **session);

/// Does nothing if `session` is NULL.
void lapidary_session_destroy(lapidary_session *session);

/// Returns the level of the code that the session picked. On x86-64 that is 2,
/// 3 or 4. On AArch64 it is 1 for neon, 2 for dotprod, 3 for i8mm and 4 for
/// bf16. Returns 0 for a CUDA model, and -1 for a null session.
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

/// Unsets an input. One that has a default goes back to it, and one of an
/// optional type is absent, as it is in a new session.
int32_t lapidary_reset_input(lapidary_session *session, int32_t index);

/// Has every later run write an output to `data`, which holds `bytes` and may
/// overlap an input. NULL goes back to the session's own memory.
int32_t lapidary_set_output(lapidary_session *session, int32_t index,
                            void *data, int64_t bytes);

int32_t lapidary_run(lapidary_session *session);

/// Makes the run in progress fail with LAPIDARY_ERROR_CANCELLED, before its
/// next kernel or step of a loop, and likewise every later run until
/// lapidary_resume(). Any thread may call these two while the session exists.
int32_t lapidary_cancel(lapidary_session *session);
int32_t lapidary_resume(lapidary_session *session);

/// The results are valid until the next run returns. Pass NULL for what is not
/// wanted.
int32_t lapidary_get_output(lapidary_session *session, int32_t index,
                            const int64_t **shape, int32_t *rank,
                            const void **data);

// Strings, sequences, maps and optionals. Results are valid until the next run
// returns, and NULL may be passed for those that are not wanted.

/// Sets a tensor of strings to copies of `texts`. `lengths` counts their bytes,
/// which may be any; if it is NULL, each text ends at its first zero byte.
int32_t lapidary_set_string_input(lapidary_session *session, int32_t index,
                                  const int64_t *shape, int32_t rank,
                                  const char *const *texts,
                                  const int64_t *lengths);

/// Each text is followed by a zero byte, which its length does not count.
int32_t lapidary_get_string_output(lapidary_session *session, int32_t index,
                                   const int64_t **shape, int32_t *rank,
                                   const char *const **texts,
                                   const int64_t **lengths);

/// Sets an input to the empty sequence.
int32_t lapidary_start_sequence(lapidary_session *session, int32_t index);

/// Adds a copy of a tensor to a sequence, which is started if it is unset. The
/// rank is at most 8.
int32_t lapidary_append_to_sequence(lapidary_session *session, int32_t index,
                                    int32_t dtype, const int64_t *shape,
                                    int32_t rank, const void *data,
                                    int64_t bytes);

int32_t lapidary_get_sequence_length(lapidary_session *session, int32_t index,
                                     int64_t *length);
int32_t lapidary_get_sequence_tensor(lapidary_session *session, int32_t index,
                                     int64_t position, const int64_t **shape,
                                     int32_t *rank, const void **data);

/// The keys of a map, or of a sequence of maps. The values are a tensor, for
/// lapidary_set_input() and lapidary_get_output(). `keys` is taken as an
/// input's `data` is.
int32_t lapidary_set_input_keys(lapidary_session *session, int32_t index,
                                int32_t dtype, int64_t count, const void *keys,
                                int64_t bytes);
int32_t lapidary_get_output_keys(lapidary_session *session, int32_t index,
                                 int64_t *count, const void **keys);

/// Gives 0 if an output of an optional type is absent, and else 1. To ask for
/// the value of an absent output is LAPIDARY_ERROR_STATE.
int32_t lapidary_output_present(lapidary_session *session, int32_t index,
                                int32_t *isPresent);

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

/// As lapidary_get_output(). An output of numbers with a fixed rank is on the
/// device even if the run has copied it to the host.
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

// The application's own operators. `--extern-op acme.Nms=my_nms` has such nodes
// call `int32_t my_nms(lapidary_call *call)`, on the thread of lapidary_run().
// It gives every output and returns 0; anything else fails the run.
//
// Tensors are in the host's memory, and valid until it returns. An element of 4
// or 2 bits has a byte of its own, in the low bits. Pass NULL for what is not
// wanted.

/// Each returns the count, with those that the node leaves out.
int32_t lapidary_call_input_count(const lapidary_call *call);
int32_t lapidary_call_output_count(const lapidary_call *call);

/// An input that the node leaves out has the dtype 0.
int32_t lapidary_call_input(lapidary_call *call, int32_t index, int32_t *dtype,
                            const int64_t **shape, int32_t *rank,
                            const void **data);

/// An attribute of the node, as a tensor: an int64, a float32 or a string has
/// rank 0, and a list rank 1. One that the node lacks has the dtype 0.
int32_t lapidary_call_attribute(lapidary_call *call, const char *name,
                                int32_t *dtype, const int64_t **shape,
                                int32_t *rank, const void **data);

/// Gives the memory of an output, for the function to fill. Its type must agree
/// with what the model declares, and decides the sizes that are left open.
/// `*data` is NULL if the node leaves the output out, and for strings.
int32_t lapidary_call_output(lapidary_call *call, int32_t index, int32_t dtype,
                             const int64_t *shape, int32_t rank, void **data);

/// After lapidary_call_output(), sets one of its strings, which start as "", to
/// a copy of `length` bytes.
int32_t lapidary_call_output_string(lapidary_call *call, int32_t index,
                                    int64_t position, const char *text,
                                    int64_t length);

/// Gives the run's failure a message, and returns a code to return.
int32_t lapidary_call_fail(lapidary_call *call, const char *message);

// Profiling. A step is one kernel, and computes one or more of the nodes.

/// Returns the count, or -1 for a null model.
int32_t lapidary_step_count(const lapidary_model *model);

/// What a step took in the latest run of a session that has "profile=1".
/// `nodes` has their names, and in brackets what tells the step from their
/// others. `flops` and `bytes` are the compiler's count of the work. Pass NULL
/// for what is not wanted.
int32_t lapidary_get_step_profile(const lapidary_session *session,
                                  int32_t index, const char **nodes,
                                  int64_t *nanoseconds, int64_t *flops,
                                  int64_t *bytes);

#ifdef __cplusplus
}
#endif

#endif // LAPIDARY_H

// A program may have included an earlier release's header first, so what a
// release adds has a guard of its own.
#ifndef LAPIDARY_METADATA_H
#define LAPIDARY_METADATA_H

#ifdef __cplusplus
extern "C" {
#endif

// What a model says of itself. A text lasts as long as the model, may hold any
// bytes, and is followed by a zero byte, which its length does not count. Pass
// NULL for a text or a length that is not wanted.

// The fields of lapidary_get_model_text(). A description is ONNX's doc_string.
#define LAPIDARY_PRODUCER_NAME 1
#define LAPIDARY_PRODUCER_VERSION 2
#define LAPIDARY_GRAPH_NAME 3
#define LAPIDARY_DOMAIN 4
#define LAPIDARY_DESCRIPTION 5
#define LAPIDARY_GRAPH_DESCRIPTION 6

/// The version of a model that states none, as in ONNX Runtime.
#define LAPIDARY_NO_VERSION INT64_MAX

/// A field that the model leaves out is "".
int32_t lapidary_get_model_text(const lapidary_model *model, int32_t field,
                                const char **text, int64_t *length);

/// Gives ONNX's model_version, or LAPIDARY_NO_VERSION.
int32_t lapidary_get_model_version(const lapidary_model *model,
                                   int64_t *version);

/// Returns the number of keys in ONNX's metadata_props, or -1 for a null model.
int32_t lapidary_metadata_count(const lapidary_model *model);

/// The keys are in the model's order. One that the model repeats comes once, at
/// its first place and with its last value.
int32_t lapidary_get_metadata(const lapidary_model *model, int32_t index,
                              const char **key, int64_t *keyLength,
                              const char **value, int64_t *valueLength);

/// A key that the model lacks is LAPIDARY_ERROR_ARGUMENT.
int32_t lapidary_find_metadata(const lapidary_model *model, const char *key,
                               int32_t *index);

#ifdef __cplusplus
}
#endif

#endif // LAPIDARY_METADATA_H

#ifndef LAPIDARY_LAUNCHES_H
#define LAPIDARY_LAUNCHES_H

#ifdef __cplusplus
extern "C" {
#endif

/// How many launches of one run a session keeps: the first ones.
#define LAPIDARY_MAX_LAUNCHES 1048576

/// Each time that a step ran in the latest run of a session with "profile=1",
/// in order. A row has three numbers: the step's index, the nanoseconds from
/// the start of the run to its own, and the nanoseconds that it took. The rows
/// last until the next run. Pass NULL for what is not wanted.
int32_t lapidary_get_launches(const lapidary_session *session, int64_t *count,
                              const int64_t **rows);

#ifdef __cplusplus
}
#endif

#endif // LAPIDARY_LAUNCHES_H

#ifndef LAPIDARY_STATE_H
#define LAPIDARY_STATE_H

#ifdef __cplusplus
extern "C" {
#endif

// State. `--state INPUT=OUTPUT` has each session keep an output, and feed it to
// an input of its next run. Neither is among the model's inputs and outputs. A
// run that fails, or is cancelled, leaves all states as they were. Pass NULL
// for a result that is not wanted.

/// Returns the count, or -1 for a null model.
int32_t lapidary_state_count(const lapidary_model *model);

/// As lapidary_input_info(), for the input that the state feeds, whose name it
/// has. `growingAxis` is -1 for a state whose size stays the same.
int32_t lapidary_state_info(const lapidary_model *model, int32_t index,
                            const char **name, int32_t *dtype,
                            const int64_t **shape, int32_t *rank,
                            int32_t *growingAxis);

int32_t lapidary_find_state(const lapidary_model *model, const char *name,
                            int32_t *index);

/// Makes every state what it is in a new session: zeros, and empty along the
/// axis that grows. The next run gives it its other sizes, such as the batch's.
int32_t lapidary_reset_state(lapidary_session *session);

/// Drops what lies past `length` from each state that grows, and copies
/// nothing. The other states stay as they are.
int32_t lapidary_truncate_state(lapidary_session *session, int64_t length);

/// Gives the length of the longest state that grows, or 0 if none does.
int32_t lapidary_get_state_length(const lapidary_session *session,
                                  int64_t *length);

/// Gives a copy of a state in the host's memory, laid out as the model's input
/// is. It is valid until this is next called for the same state. A size that no
/// run has told yet is 0.
int32_t lapidary_get_state(lapidary_session *session, int32_t index,
                           const int64_t **shape, int32_t *rank,
                           const void **data);

/// Sets a state to a copy of `data`, which is in the host's memory and is
/// otherwise as for lapidary_set_input().
int32_t lapidary_set_state(lapidary_session *session, int32_t index,
                           int32_t dtype, const int64_t *shape, int32_t rank,
                           const void *data, int64_t bytes);

#ifdef __cplusplus
}
#endif

#endif // LAPIDARY_STATE_H
