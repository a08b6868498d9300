#include "runtime/core/string_table.h"
#include "runtime/core/buffer.h"
#include "runtime/os/os.h"

#include <string.h>

enum { FewestSlots = 64, SmallestChunk = 4096 };

typedef struct Chunk {
  struct Chunk *next;
  int64_t used, capacity;
  char bytes[];
} Chunk;

/// FNV-1a. It starts from the table's address, so that texts which collide in
/// one process do not in the next.
static uint64_t hash(const StringTable *table, Text text) {
  uint64_t value = 0xcbf29ce484222325 ^ (uintptr_t)table;
  for (int64_t i = 0; i < text.length; ++i)
    value = (value ^ (unsigned char)text.bytes[i]) * 0x100000001b3;
  return value ^ value >> 32;
}

/// Returns the slot that has `text`, or the empty one that would.
static int64_t *findSlot(const StringTable *table, Text text) {
  for (uint64_t i = hash(table, text);; ++i) {
    int64_t *slot = &table->slots[i & (table->slotCount - 1)];
    if (*slot == 0)
      return slot;
    Text other = table->texts[*slot - 1];
    if (other.length == text.length &&
        (text.length == 0 || memcmp(other.bytes, text.bytes, text.length) == 0))
      return slot;
  }
}

/// Makes room for one more text. The texts follow the slots in one block.
static bool makeRoom(StringTable *table) {
  if (table->count < table->slotCount / 2)
    return true;
  int64_t slotCount = table->slotCount ? 2 * table->slotCount : FewestSlots;
  int64_t *slots =
      allocateZeroed(slotCount * sizeof *slots + slotCount / 2 * sizeof(Text));
  if (!slots)
    return false;
  StringTable old = *table;
  table->slots = slots;
  table->slotCount = slotCount;
  table->texts = (Text *)(slots + slotCount);
  for (int64_t i = 0; i < table->count; ++i) {
    table->texts[i] = old.texts[i];
    *findSlot(table, old.texts[i]) = i + 1;
  }
  osFree(old.slots);
  return true;
}

/// Returns `size` bytes from the first chunk, from the current one on, that has
/// them; or NULL.
static char *allocateBytes(StringTable *table, int64_t size) {
  Chunk **link = table->current ? &table->current : &table->chunks;
  int64_t capacity = SmallestChunk;
  for (; *link && (*link)->capacity - (*link)->used < size;
       link = &(*link)->next)
    capacity = 2 * (*link)->capacity;
  if (!*link) {
    capacity = size > capacity ? size : capacity;
    *link = osAllocate(sizeof(Chunk) + capacity);
    if (!*link)
      return NULL;
    **link = (Chunk){.capacity = capacity};
  }
  Chunk *chunk = table->current = *link;
  chunk->used += size;
  return chunk->bytes + chunk->used - size;
}

bool openStringTable(StringTable *table, const lapidary_model *model) {
  const char *next = model->strings;
  for (int64_t i = 0; i < model->stringCount; ++i) {
    if (!makeRoom(table))
      return false;
    Text text = table->texts[i] = (Text){next, model->stringLengths[i]};
    *findSlot(table, text) = ++table->count;
    next += text.length + 1;
  }
  table->constantCount = table->count;
  return true;
}

void closeStringTable(StringTable *table) {
  for (Chunk *chunk = table->chunks, *next; chunk; chunk = next) {
    next = chunk->next;
    osFree(chunk);
  }
  osFree(table->slots);
}

void rewindStringTable(StringTable *table) {
  // The newest text is in the way of no other, so its slot can just be emptied.
  while (table->count > table->constantCount)
    *findSlot(table, table->texts[--table->count]) = 0;
  for (Chunk *chunk = table->chunks; chunk; chunk = chunk->next)
    chunk->used = 0;
  table->current = NULL;
}

int64_t internText(StringTable *table, Text text) {
  if (!makeRoom(table))
    return -1;
  int64_t *slot = findSlot(table, text);
  if (*slot != 0)
    return *slot - 1;
  char *copy = allocateBytes(table, text.length + 1);
  if (!copy)
    return -1;
  memcpy(copy, text.bytes, text.length);
  copy[text.length] = '\0';
  table->texts[table->count] = (Text){copy, text.length};
  *slot = ++table->count;
  return *slot - 1;
}
