#ifndef LAPIDARY_COMPILER_COMMANDS_SEED_SEEDING_H
#define LAPIDARY_COMPILER_COMMANDS_SEED_SEEDING_H

#include "compiler/commands/LoadedModel.h"
#include "compiler/commands/seed/SeededValues.h"

namespace lapidary::seed {

/// Gives values with which `model` runs to the inputs that have neither value
/// nor default, and returns the sizes that it chose. If it finds none, the
/// error says which options would settle them.
///
/// The model's rules on sizes come first. What only the data can break, such as
/// an index into a mask, is left to trial runs.
llvm::Expected<Sizes> seedInputs(LoadedModel &model, Filling preferred);

/// "batch=1, past=4".
std::string formatSizes(const Sizes &sizes);

} // namespace lapidary::seed

#endif // LAPIDARY_COMPILER_COMMANDS_SEED_SEEDING_H
