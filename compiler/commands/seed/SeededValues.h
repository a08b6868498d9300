#ifndef LAPIDARY_COMPILER_COMMANDS_SEED_SEEDEDVALUES_H
#define LAPIDARY_COMPILER_COMMANDS_SEED_SEEDEDVALUES_H

#include "compiler/CompiledModel.h"
#include "compiler/commands/Values.h"

namespace lapidary::seed {

/// Sizes for the dynamic dimensions that nothing has fixed, by their names.
using Sizes = std::map<std::string, int64_t>;

/// What an input holds if it may be an index, a length, a mask or a flag.
enum class Filling : uint8_t { Random, Ones, Zeros };

/// Whether a `Filling` applies: to int32, int64 and bool.
bool takesFilling(const Port &port);

/// Makes the same values on every call: floats of 16 bits or more in [-1, 1),
/// and else bits or texts that are 0 or 1, which suit an index and a mask
/// alike. A sequence has one tensor.
PortValue makeSeededInput(size_t index, const Port &port,
                          const std::vector<int64_t> &shape, Filling filling);

} // namespace lapidary::seed

#endif // LAPIDARY_COMPILER_COMMANDS_SEED_SEEDEDVALUES_H
