#include "passes/plan/Packing.h"

#include <map>
#include <set>

namespace lapidary {
namespace {

/// When the memory of a group is in use.
class Calendar {
public:
  bool isFreeFor(const Piece &piece) const {
    auto next = firstByLast.lower_bound(piece.first);
    return next == firstByLast.end() || next->second > piece.last;
  }
  void book(const Piece &piece) { firstByLast[piece.last] = piece.first; }

private:
  std::map<int64_t, int64_t> firstByLast;
};

/// The largest of some sizes. Each takes proofs about those before it, so only
/// the first are joined as they come.
class Largest {
public:
  bool covers(const Expr &size) const {
    return seen.contains(size) || isAtMost(size, joined);
  }
  void add(const Expr &size);
  Expr get() const;

private:
  Expr joined;
  SmallVector<Expr> waiting;
  std::set<Expr, ExprOrder> seen;
};

} // namespace

void Largest::add(const Expr &size) {
  constexpr int64_t longestJoined = 128;
  if (!seen.insert(size).second)
    return;
  if (joined.getComplexity() < longestJoined)
    joined = max(joined, size);
  else if (!isAtMost(size, joined))
    waiting.push_back(size);
}

/// By halves, so that the result is not deep.
static Expr findLargest(ArrayRef<Expr> sizes) {
  if (sizes.size() == 1)
    return sizes.front();
  size_t half = sizes.size() / 2;
  return max(findLargest(sizes.take_front(half)),
             findLargest(sizes.drop_front(half)));
}

Expr Largest::get() const {
  return waiting.empty() ? joined : max(joined, findLargest(waiting));
}

SmallVector<Turns> takeTurns(ArrayRef<Piece *> pieces, const nn::Sizes &sizes) {
  // The largest go first, so the others find room that is paid for already.
  SmallVector<std::pair<Piece *, int64_t>> sorted;
  for (Piece *piece : pieces)
    sorted.emplace_back(piece, sizes.getTypical(piece->bytes));
  std::ranges::stable_sort(sorted, std::greater(),
                           [](const auto &entry) { return entry.second; });

  SmallVector<Turns> groups;
  SmallVector<Calendar> calendars;
  SmallVector<Largest, 0> rooms;
  for (Piece *piece : llvm::make_first_range(sorted)) {
    // Best is a group that is sure to have room in any run.
    std::optional<size_t> best;
    for (auto [i, calendar] : llvm::enumerate(calendars)) {
      if (!calendar.isFreeFor(*piece))
        continue;
      if (rooms[i].covers(piece->bytes)) {
        best = i;
        break;
      }
      best = best.value_or(i);
    }
    if (!best) {
      best = groups.size();
      groups.emplace_back();
      calendars.emplace_back();
      rooms.emplace_back();
    }
    calendars[*best].book(*piece);
    groups[*best].pieces.push_back(piece);
    rooms[*best].add(piece->bytes);
  }
  for (auto [group, room] : llvm::zip_equal(groups, rooms))
    group.bytes = room.get();
  return groups;
}

/// Gives each piece of fixed size the lowest gap that is free when it is born,
/// which keeps the memory in use small and warm. Returns the bytes needed.
static int64_t packFixed(ArrayRef<Piece *> pieces) {
  std::multimap<int64_t, Piece *> live;
  int64_t total = 0;
  for (Piece *piece : pieces) {
    std::erase_if(
        live, [&](auto &entry) { return entry.second->last < piece->first; });
    int64_t size = piece->bytes.getOffset(), offset = 0;
    for (auto [start, other] : live) {
      if (offset + size <= start)
        break;
      offset = std::max(offset, start + other->bytes.getOffset());
    }
    piece->offset = offset;
    live.emplace(offset, piece);
    total = std::max(total, offset + size);
  }
  return total;
}

Expr pack(ArrayRef<Piece *> pieces, const nn::Sizes &sizes) {
  SmallVector<Piece *> fixed, dynamic;
  for (Piece *piece : pieces)
    (piece->bytes.getConstant() ? fixed : dynamic).push_back(piece);
  Expr end = packFixed(fixed);
  for (const Turns &group : takeTurns(dynamic, sizes)) {
    for (Piece *piece : group.pieces)
      piece->offset = end;
    end += group.bytes;
  }
  return end;
}

} // namespace lapidary
