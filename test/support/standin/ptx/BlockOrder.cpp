#include "test/support/standin/ptx/BlockOrder.h"

#include <algorithm>
#include <limits>

namespace standin::ptx {
namespace {

/// Bourdoncle's weak topological order: Tarjan's search for strongly connected
/// components, repeated inside each component without its head.
struct Search {
  static constexpr uint32_t unvisited = 0;
  static constexpr uint32_t placed = std::numeric_limits<uint32_t>::max();

  /// Returns the lowest number on the stack that `block` reaches.
  uint32_t visit(uint32_t block) {
    stack.push_back(block);
    uint32_t number = numbers[block] = ++count;
    uint32_t lowest = visitSuccessors(block);
    if (lowest < number)
      return lowest;

    for (; stack.back() != block; stack.pop_back())
      numbers[stack.back()] = unvisited;
    stack.pop_back();
    numbers[block] = placed;
    if (lowest == number)
      visitSuccessors(block);
    reversed.push_back(block);
    return placed;
  }

  uint32_t visitSuccessors(uint32_t block) {
    uint32_t lowest = placed;
    for (uint32_t next : successors[block])
      lowest = std::min(lowest, numbers[next] == unvisited ? visit(next)
                                                           : numbers[next]);
    return lowest;
  }

  const std::vector<std::vector<uint32_t>> &successors;
  std::vector<uint32_t> numbers, stack = {}, reversed = {};
  uint32_t count = 0;
};

} // namespace

std::vector<uint32_t>
orderBlocks(const std::vector<std::vector<uint32_t>> &successors) {
  Search search{successors, std::vector<uint32_t>(successors.size())};
  search.visit(0);
  return {search.reversed.rbegin(), search.reversed.rend()};
}

} // namespace standin::ptx
