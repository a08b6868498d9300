#include "passes/plan/Packing.h"

#include <map>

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

} // namespace

SmallVector<Turns> takeTurns(ArrayRef<Piece *> pieces, const nn::Sizes &sizes) {
  // The largest go first, so the others find room that is paid for already.
  SmallVector<std::pair<Piece *, int64_t>> sorted;
  for (Piece *piece : pieces)
    sorted.emplace_back(piece, sizes.getTypical(piece->bytes));
  std::ranges::stable_sort(sorted, std::greater(),
                           [](const auto &entry) { return entry.second; });

  SmallVector<Turns> groups;
  SmallVector<Calendar> calendars;
  for (Piece *piece : llvm::make_first_range(sorted)) {
    // Best is a group that is sure to have room in any run.
    std::optional<size_t> best;
    for (auto [i, calendar] : llvm::enumerate(calendars)) {
      if (!calendar.isFreeFor(*piece))
        continue;
      if (isAtMost(piece->bytes, groups[i].bytes)) {
        best = i;
        break;
      }
      best = best.value_or(i);
    }
    if (!best) {
      best = groups.size();
      groups.emplace_back();
      calendars.emplace_back();
    }
    calendars[*best].book(*piece);
    groups[*best].pieces.push_back(piece);
    groups[*best].bytes = max(groups[*best].bytes, piece->bytes);
  }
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
