// Values and sets that span the 32 threads of a warp.

#ifndef LAPIDARY_TEST_SUPPORT_STANDIN_PTX_LANES_H
#define LAPIDARY_TEST_SUPPORT_STANDIN_PTX_LANES_H

#include "test/support/standin/ptx/Module.h"

#include <bit>
#include <string>

namespace standin::ptx {

constexpr unsigned warpSize = 32;

template <class T> using Lanes = std::array<T, warpSize>;

/// A predicate in one lane: 0 or 1.
using Flag = uint8_t;

using LaneMask = uint32_t;
constexpr LaneMask allLanes = ~LaneMask(0);

inline bool hasLane(LaneMask mask, unsigned lane) { return mask >> lane & 1; }
inline unsigned getFirstLane(LaneMask mask) { return std::countr_zero(mask); }

template <class Visit> void forEachLane(LaneMask mask, Visit visit) {
  for (; mask; mask &= mask - 1)
    visit(getFirstLane(mask));
}

/// Thrown by an operation. The warp makes a `Fault` of it by saying where.
struct Violation {
  unsigned lane;
  Fault::Kind kind;
  std::string message;
};

/// "4 bytes at 0x1f0", for messages.
std::string describeBytes(uint64_t address, unsigned size);

} // namespace standin::ptx

#endif // LAPIDARY_TEST_SUPPORT_STANDIN_PTX_LANES_H
