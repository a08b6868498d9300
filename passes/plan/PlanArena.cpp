#include "dialects/nn/Formula.h"
#include "passes/Passes.h"
#include "passes/plan/Packing.h"
#include "passes/plan/Placement.h"

#include <deque>

namespace lapidary {

#define GEN_PASS_DEF_PLANARENA
#include "passes/Passes.h.inc"

namespace {

struct Buffer : Piece {
  exec::AllocOp op;
};

/// Buffers that the host asks for at once, before the op `start`.
struct Arena {
  Operation *start = nullptr;
  SmallVector<Buffer *> buffers;
};

/// A block falls into segments, each of which starts where data has decided
/// further symbols.
struct Segment {
  /// Its last op on sizes, which are all at its start; null if it has none.
  Operation *lastOnSizes = nullptr;
  Arena *arena = nullptr;
};

class Planner {
public:
  Planner(exec::ProgramOp program, bool separate);
  /// Turns each buffer into a view of an arena, with a number of its own.
  void placeBuffers();
  /// Gives one number to arenas that are never in use at once.
  void shareNumbers();

private:
  /// From the op that defines `buffer` to its last use, or that of a view.
  Piece getLifetime(Value buffer) const;
  /// The first segment of `block` in which all the symbols of `expr` are known.
  size_t findSegment(const Expr &expr, Block &block) const;
  /// Moves an op on sizes to the first of `segments` that can hold it, and
  /// returns which that is.
  size_t hoist(Operation *op, MutableArrayRef<Segment> segments) const;
  /// Gives `alloc`, which is `op` or within it, room for `bytes`, unless it has
  /// room already.
  void add(exec::AllocOp alloc, const Expr &bytes, Operation *op,
           MutableArrayRef<Segment> segments);
  void addBands(Operation *loop, MutableArrayRef<Segment> segments);
  void gather(Block &block);
  void place(const Arena &arena);
  void numberOps();

  exec::ProgramOp program;
  bool separate;
  nn::Sizes sizes;
  /// Where each op starts and ends, in the order of the text.
  DenseMap<Operation *, std::pair<int64_t, int64_t>> spans;
  /// The block of each symbol's definition, and the segment of that.
  DenseMap<unsigned, std::pair<Block *, size_t>> homes;
  std::deque<Buffer> buffers;
  std::deque<Arena> arenas;
  DenseSet<Operation *> added;
};

struct PlanArena : impl::PlanArenaBase<PlanArena> {
  using Base::Base;
  void runOnOperation() override {
    Planner planner(exec::getProgram(getOperation()), separate);
    planner.placeBuffers();
    if (!separate)
      planner.shareNumbers();
  }
};

} // namespace

using exec::bufferAlignment;

Planner::Planner(exec::ProgramOp program, bool separate)
    : program(program), separate(separate), sizes(program) {}

void Planner::numberOps() {
  spans.clear();
  int64_t now = 0;
  program->walk([&](Operation *op, const WalkStage &stage) {
    if (stage.isBeforeAllRegions())
      spans[op].first = ++now;
    spans[op].second = now;
  });
}

Piece Planner::getLifetime(Value buffer) const {
  Operation *definer = buffer.getDefiningOp();
  int64_t birth = spans.lookup(definer).first;
  Piece lifetime{.first = birth, .last = birth};
  SmallVector<Operation *> users(buffer.getUsers());
  while (!users.empty()) {
    Operation *user = users.pop_back_val();
    if (isa<exec::ViewOp>(user))
      llvm::append_range(users, user->getUsers());
    // What a loop uses, it needs in its next step too.
    Operation *outermost = definer->getBlock()->findAncestorOpInBlock(*user);
    lifetime.last = std::max(lifetime.last, spans.lookup(outermost).second);
  }
  return lifetime;
}

size_t Planner::findSegment(const Expr &expr, Block &block) const {
  size_t latest = 0;
  expr.contains([&](const Atom &atom) {
    if (auto [home, segment] = homes.lookup(atom.id);
        atom.isSymbol() && home == &block)
      latest = std::max(latest, segment);
    return false;
  });
  return latest;
}

size_t Planner::hoist(Operation *op, MutableArrayRef<Segment> segments) const {
  Block &block = *op->getBlock();
  size_t earliest = 0;
  nn::forEachAttributeExpr(op, [&](const Expr &expr) {
    earliest = std::max(earliest, findSegment(expr, block));
  });
  Operation *before = std::exchange(segments[earliest].lastOnSizes, op);
  if (Operation *next = before ? before->getNextNode() : &block.front();
      next != op)
    op->moveBefore(next);
  return earliest;
}

void Planner::add(exec::AllocOp alloc, const Expr &bytes, Operation *op,
                  MutableArrayRef<Segment> segments) {
  if (!added.insert(alloc).second)
    return;
  Buffer &buffer = buffers.emplace_back(getLifetime(alloc), alloc);
  buffer.bytes = ceilDiv(bytes, bufferAlignment) * bufferAlignment;
  // The earliest arena that knows the size, or else a new one.
  Segment *segment =
      std::find_if(&segments[findSegment(bytes, *op->getBlock())],
                   &segments.back(), std::mem_fn(&Segment::arena));
  if (!segment->arena || separate)
    segment->arena = &arenas.emplace_back(op);
  segment->arena->buffers.push_back(&buffer);
}

/// Bands of about one size lie among the buffers round their loop, with room
/// for the largest. A model of fixed shapes then has one arena of fixed size.
void Planner::addBands(Operation *loop, MutableArrayRef<Segment> segments) {
  for (exec::AllocOp alloc : nn::collect<exec::AllocOp>(loop))
    if (int64_t most = sizes.getRange(alloc.getBytes()).max;
        most / 2 <= sizes.getTypical(alloc.getBytes()))
      add(alloc, most, loop, segments);
}

/// No buffer leaves a branch or a model's own loop, which may never need it.
void Planner::gather(Block &block) {
  SmallVector<Segment> segments(1);
  for (Operation &op : llvm::make_early_inc_range(block)) {
    size_t segment = 0;
    if (auto alloc = dyn_cast<exec::AllocOp>(op)) {
      add(alloc, alloc.getBytes(), alloc, segments);
    } else if (isa<nn::InputSizeOp, nn::DefineSizeOp, nn::RequireOp>(op)) {
      // A check goes along, so that no memory is asked for a size it rejects.
      segment = hoist(&op, segments);
    } else if (decidesSizes(&op)) {
      segment = segments.size();
      segments.push_back({&op});
    } else if (isLoopOverBands(&op) && !separate) {
      addBands(&op, segments);
    }
    if (auto definer = dyn_cast<nn::SizeDefiner>(op))
      for (const SizeSymbol &symbol : definer.getDefinedSizes())
        homes[symbol.id] = {&block, segment};
    for (Region &region : op.getRegions())
      gather(region.front());
  }
}

void Planner::place(const Arena &arena) {
  Expr bytes = pack(llvm::to_vector_of<Piece *>(arena.buffers), sizes);
  auto number = static_cast<int64_t>(program.getArenaCount());
  program.setArenaCount(number + 1);
  ImplicitLocOpBuilder b(arena.start->getLoc(), arena.start);
  Value memory = exec::ArenaOp::create(b, exec::getBufferType(b.getI8Type()),
                                       number, bytes, /*kept=*/0);
  for (Buffer &buffer : llvm::make_pointee_range(arena.buffers)) {
    b.setInsertionPoint(buffer.op);
    b.setLoc(buffer.op.getLoc());
    buffer.op.replaceAllUsesWith(
        exec::ViewOp::create(b, buffer.op.getType(), memory, buffer.offset)
            .getResult());
    buffer.op.erase();
  }
}

void Planner::placeBuffers() {
  numberOps();
  gather(*program.getBody());
  for (const Arena &arena : arenas)
    place(arena);
}

/// The one number that `ask` has, or the two between which a loop alternates.
static std::pair<int64_t, int64_t> getNumbers(exec::ArenaOp ask) {
  auto after = [&](int64_t steps) {
    return ask.getIndex()
        .substitute([&](const Atom &) { return Expr(steps); })
        .getOffset();
  };
  return std::minmax({after(0), after(1)});
}

void Planner::shareNumbers() {
  numberOps();
  auto asks = nn::collect<exec::ArenaOp>(program);
  SmallVector<Piece> uses(program.getArenaCount());
  llvm::SetVector<Piece *> used;
  for (exec::ArenaOp ask : asks) {
    // Symbols of different regions meet here, so only a number can compare.
    int64_t bytes = sizes.getTypical(ask.getBytes());
    auto [low, high] = getNumbers(ask);
    for (Piece *use : {&uses[low], &uses[high]}) {
      use->cover(getLifetime(ask));
      use->bytes = max(use->bytes, bytes);
      used.insert(use);
    }
  }
  SmallVector<Turns> groups = takeTurns(used.getArrayRef(), sizes);
  DenseMap<Piece *, int64_t> numbers;
  for (auto [number, group] : llvm::enumerate(groups))
    for (Piece *use : group.pieces)
      numbers[use] = static_cast<int64_t>(number);
  for (exec::ArenaOp ask : asks) {
    auto [low, high] = getNumbers(ask);
    ask.setIndex(low == high
                     ? numbers[&uses[low]]
                     : select(ask.getIndex() - low, numbers[&uses[high]],
                              numbers[&uses[low]]));
  }
  program.setArenaCount(groups.size());
}

} // namespace lapidary
