// The CUDA graphs of a session, found by the launches that they hold.
//
// The key has every address and size that the kernels are given. So a graph
// never goes stale: once a buffer has moved, it no longer matches.

#ifndef LAPIDARY_RUNTIME_CUDA_GRAPHS_H
#define LAPIDARY_RUNTIME_CUDA_GRAPHS_H

#include "runtime/cuda/driver.h"

#include <stdbool.h>

typedef struct GraphCache GraphCache;

typedef struct {
  /// How often the launches have been noted.
  int64_t sightings;
  /// The cache destroys it.
  GraphExec graph;
} Replay;

/// A key has at most `capacity` words.
int32_t createGraphCache(int64_t capacity, GraphCache **result, Error *error);
void destroyGraphCache(GraphCache *cache);

/// Counts a sighting of the launches `words`. New ones take the place of those
/// that were seen longest ago.
Replay *noteLaunches(GraphCache *cache, void *const *words, int64_t length);

/// Returns a stream that records what is launched on it, or NULL.
Stream beginCapture(GraphCache *cache);

/// Returns the graph if the capture `isComplete`, and if the driver takes it.
GraphExec endCapture(Stream stream, bool isComplete);

#endif // LAPIDARY_RUNTIME_CUDA_GRAPHS_H
