#include "runtime/cuda/graphs.h"
#include "runtime/core/session.h"
#include "runtime/os/os.h"

#include <string.h>

/// A run takes one, and one more for each size that it reads from the device.
enum { EntryCount = 32 };

typedef struct {
  void **words;
  int64_t length;
  int64_t lastUse;
  Replay replay;
} Entry;

struct GraphCache {
  /// The caller's stream may be the legacy one, which cannot be captured. And
  /// to capture a blocking stream would make that one unusable for all threads.
  Stream stream;
  int64_t clock;
  Entry entries[EntryCount];
  void *words[];
};

int32_t createGraphCache(int64_t capacity, GraphCache **result, Error *error) {
  GraphCache *cache =
      osAllocate(sizeof *cache + EntryCount * capacity * sizeof(void *));
  if (!cache)
    return failToAllocateSession(error);
  cache->clock = 0;
  for (int64_t i = 0; i < EntryCount; ++i)
    cache->entries[i] = (Entry){.words = &cache->words[i * capacity]};
  int32_t status =
      check(driver.cuStreamCreate(&cache->stream, StreamNonBlocking),
            "create a stream", error);
  if (status == LAPIDARY_OK)
    *result = cache;
  else
    osFree(cache);
  return status;
}

/// A graph that is running is freed once it has ended.
static void forget(Replay *replay) {
  if (replay->graph)
    driver.cuGraphExecDestroy(replay->graph);
  *replay = (Replay){0};
}

void destroyGraphCache(GraphCache *cache) {
  for (int i = 0; i < EntryCount; ++i)
    forget(&cache->entries[i].replay);
  driver.cuStreamDestroy(cache->stream);
  osFree(cache);
}

static Entry *findEntry(GraphCache *cache, void *const *words, int64_t length) {
  size_t bytes = length * sizeof *words;
  Entry *oldest = cache->entries;
  for (Entry *entry = oldest; entry != cache->entries + EntryCount; ++entry) {
    if (entry->length == length && memcmp(entry->words, words, bytes) == 0)
      return entry;
    if (entry->lastUse < oldest->lastUse)
      oldest = entry;
  }
  forget(&oldest->replay);
  memcpy(oldest->words, words, bytes);
  oldest->length = length;
  return oldest;
}

Replay *noteLaunches(GraphCache *cache, void *const *words, int64_t length) {
  Entry *entry = findEntry(cache, words, length);
  entry->lastUse = ++cache->clock;
  ++entry->replay.sightings;
  return &entry->replay;
}

Stream beginCapture(GraphCache *cache) {
  // This mode forbids the application's other threads only what all modes do:
  // to wait for the whole device.
  Result result =
      driver.cuStreamBeginCapture(cache->stream, CaptureThreadLocal);
  return result == Success ? cache->stream : NULL;
}

GraphExec endCapture(Stream stream, bool isComplete) {
  Graph graph = NULL;
  if (driver.cuStreamEndCapture(stream, &graph) != Success || !graph)
    return NULL;
  GraphExec executable = NULL;
  if (isComplete &&
      driver.cuGraphInstantiateWithFlags(&executable, graph, 0) != Success)
    executable = NULL;
  driver.cuGraphDestroy(graph);
  return executable;
}
