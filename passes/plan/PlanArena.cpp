#include "dialects/nn/Sizes.h"
#include "passes/Passes.h"
#include "passes/plan/Placement.h"

#include <deque>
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
  using Base::Base;
  void planBlock(Block &block, int64_t &arenaCount);
  void runOnOperation() override;

  nn::Sizes sizes;
};

} // namespace

using exec::bufferAlignment;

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
static Expr placeDynamic(ArrayRef<Buffer *> buffers, Expr start,
                         const nn::Sizes &sizes) {
  struct Slot {
    Expr bytes;
    SmallVector<Buffer *> buffers;
  };
  SmallVector<Slot> slots;
  for (Buffer *buffer : buffers) {
    // Best is a slot that is sure to fit, and then the nearest in size.
    auto cost = [&](const Slot &slot) {
      return std::pair(!isAtMost(buffer->bytes, slot.bytes),
                       std::abs(sizes.getTypical(slot.bytes) -
                                sizes.getTypical(buffer->bytes)));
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

static void placeInArena(ArrayRef<Buffer *> buffers, int64_t index,
                         const nn::Sizes &sizes) {
  SmallVector<Buffer *> fixed, dynamic;
  for (Buffer *buffer : buffers)
    (buffer->bytes.getConstant() ? fixed : dynamic).push_back(buffer);
  Expr bytes = placeDynamic(dynamic, placeFixed(fixed), sizes);

  ImplicitLocOpBuilder b(buffers.front()->op.getLoc(), buffers.front()->op);
  Value arena = exec::ArenaOp::create(b, exec::getBufferType(b.getI8Type()),
                                      index, bytes, /*kept=*/0);
  for (Buffer &buffer : llvm::make_pointee_range(buffers)) {
    b.setInsertionPoint(buffer.op);
    b.setLoc(buffer.op.getLoc());
    buffer.op.replaceAllUsesWith(
        exec::ViewOp::create(b, buffer.op.getType(), arena, buffer.offset)
            .getResult());
    buffer.op.erase();
  }
}

/// Places the buffers of `block` and of those within it, in arenas that are
/// numbered on from `arenaCount`.
void PlanArena::planBlock(Block &block, int64_t &arenaCount) {
  std::deque<Buffer> buffers;
  DenseMap<Value, Buffer *> byValue;
  // A size may use a symbol only once it is decided, so a new arena starts
  // there for the buffers of dynamic size.
  SmallVector<SmallVector<Buffer *>> arenas(1);
  int64_t now = 0;
  for (Operation &op : block) {
    ++now;
    if (auto alloc = dyn_cast<exec::AllocOp>(op)) {
      Expr bytes = ceilDiv(alloc.getBytes(), bufferAlignment) * bufferAlignment;
      byValue[alloc] = &buffers.emplace_back(alloc, bytes, now, now);
      if (separate)
        arenas.emplace_back();
      (bytes.getConstant() && !separate ? arenas.front() : arenas.back())
          .push_back(&buffers.back());
    }
    op.walk([&](Operation *user) {
      for (Value operand : user->getOperands())
        if (Buffer *buffer = byValue.lookup(exec::getRoot(operand)))
          buffer->last = now;
    });
    if (decidesSizes(&op))
      arenas.emplace_back();
  }
  for (ArrayRef<Buffer *> arena : arenas)
    if (!arena.empty())
      placeInArena(arena, arenaCount++, sizes);
  for (Operation &op : block)
    for (Region &region : op.getRegions())
      planBlock(region.front(), arenaCount);
}

void PlanArena::runOnOperation() {
  exec::ProgramOp program = exec::getProgram(getOperation());
  auto arenaCount = static_cast<int64_t>(program.getArenaCount());
  sizes = nn::Sizes(program);
  planBlock(*program.getBody(), arenaCount);
  program.setArenaCount(arenaCount);
}

} // namespace lapidary
