// The launches that the host program has asked for, and the device has not yet
// been given. Holding them back lets a whole stretch of a run be recognised as
// one that has been seen, and be replayed as a graph.

#ifndef LAPIDARY_RUNTIME_CUDA_QUEUE_H
#define LAPIDARY_RUNTIME_CUDA_QUEUE_H

#include "runtime/cuda/state.h"

/// `closeQueue` must follow, even if this fails.
int32_t openQueue(lapidary_session *session, Error *error);
void closeQueue(lapidary_session *session);

/// Adds a launch, with the arguments that cuda/program.h describes.
int32_t enqueue(lapidary_session *session, int64_t step, void *const *arguments,
                Error *error);

/// Gives the launches to the session's stream, and empties the queue.
int32_t flushQueue(lapidary_session *session, Error *error);

void clearQueue(Queue *queue);

#endif // LAPIDARY_RUNTIME_CUDA_QUEUE_H
