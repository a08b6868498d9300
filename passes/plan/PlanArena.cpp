#include "passes/Passes.h"

#include <map>

namespace lapidary {

#define GEN_PASS_DEF_PLANARENA
#include "passes/Passes.h.inc"

namespace {

/// A temporary buffer, live from one position in the program to another.
struct Buffer {
  exec::AllocOp op;
  Expr bytes;
  int64_t first = 0, last = 0;
  Expr offset;
};

struct PlanArena : impl::PlanArenaBase<PlanArena> {
  void runOnOperation() override;
};

} // namespace

constexpr int64_t cacheLine = 64;

/// Gives each buffer of fixed size the lowest gap that is free when it is born,
/// which keeps the memory in use small and warm. Returns the bytes needed.
static int64_t placeFixed(ArrayRef<Buffer *> buffers) {
  std::multimap<int64_t, Buffer *> live;
  int64_t total = 0;
  for (Buffer *buffer : buffers) {
    std::erase_if(
        live, [&](auto &entry) { return entry.second->last < buffer->first; });
    int64_t size = buffer->bytes.getOffset(), offset = 0;
    for (auto [start, other] : live) {
      if (offset + size <= start)
        break;
      offset = std::max(offset, start + other->bytes.getOffset());
    }
    buffer->offset = offset;
    live.emplace(offset, buffer);
    total = std::max(total, offset + size);
  }
  return total;
}

/// Shares slots among the buffers of dynamic size, from `start` on. A slot is
/// as large as the largest of its buffers in each run. Returns the end.
static Expr placeDynamic(ArrayRef<Buffer *> buffers, Expr start) {
  struct Slot {
    Expr bytes;
    SmallVector<Buffer *> buffers;
  };
  SmallVector<Slot> slots;
  for (Buffer *buffer : buffers) {
    // Best is a slot that is sure to fit, and then the nearest in size.
    auto cost = [&](const Slot &slot) {
      return std::pair(
          !isAtMost(buffer->bytes, slot.bytes),
          std::abs(slot.bytes.estimate() - buffer->bytes.estimate()));
    };
    Slot *best = nullptr;
    for (Slot &slot : slots)
      if (slot.buffers.back()->last < buffer->first &&
          (!best || cost(slot) < cost(*best)))
        best = &slot;
    if (!best)
      best = &slots.emplace_back();
    best->bytes = max(best->bytes, buffer->bytes);
    best->buffers.push_back(buffer);
  }
  for (const Slot &slot : slots) {
    for (Buffer *buffer : slot.buffers)
      buffer->offset = start;
    start += slot.bytes;
  }
  return start;
}

static void placeInArena(MutableArrayRef<Buffer> buffers, int64_t index) {
  SmallVector<Buffer *> fixed, dynamic;
  for (Buffer &buffer : buffers)
    (buffer.bytes.getConstant() ? fixed : dynamic).push_back(&buffer);
  Expr bytes = placeDynamic(dynamic, placeFixed(fixed));

  ImplicitLocOpBuilder b(buffers.front().op.getLoc(), buffers.front().op);
  Value arena = exec::ArenaOp::create(b, exec::getBufferType(b.getI8Type()),
                                      index, bytes);
  for (Buffer &buffer : buffers) {
    b.setInsertionPoint(buffer.op);
    b.setLoc(buffer.op.getLoc());
    buffer.op.replaceAllUsesWith(
        exec::ViewOp::create(b, buffer.op.getType(), arena, buffer.offset)
            .getResult());
    buffer.op.erase();
  }
}

void PlanArena::runOnOperation() {
  std::vector<Buffer> buffers;
  DenseMap<Value, size_t> numbers;
  // A size may use a symbol only once it has been read, so a new arena starts
  // there.
  SmallVector<size_t> arenaStarts = {0};
  for (auto [position, op] :
       llvm::enumerate(*exec::getProgram(getOperation()).getBody())) {
    auto now = static_cast<int64_t>(position);
    if (auto alloc = dyn_cast<exec::AllocOp>(op)) {
      numbers[alloc] = buffers.size();
      buffers.push_back(
          {alloc, ceilDiv(alloc.getBytes(), cacheLine) * cacheLine, now, now});
    }
    for (Value operand : op.getOperands())
      if (auto found = numbers.find(exec::getRoot(operand));
          found != numbers.end())
        buffers[found->second].last = now;
    if (isa<nn::ReadSizeOp>(op) && arenaStarts.back() != buffers.size())
      arenaStarts.push_back(buffers.size());
  }
  if (arenaStarts.back() != buffers.size())
    arenaStarts.push_back(buffers.size());
  for (auto [index, start, end] :
       llvm::enumerate(ArrayRef(arenaStarts).drop_back(),
                       ArrayRef(arenaStarts).drop_front()))
    placeInArena(MutableArrayRef(buffers).slice(start, end - start),
                 static_cast<int64_t>(index));
}

} // namespace lapidary
