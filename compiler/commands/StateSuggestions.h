#ifndef LAPIDARY_COMPILER_COMMANDS_STATESUGGESTIONS_H
#define LAPIDARY_COMPILER_COMMANDS_STATESUGGESTIONS_H

#include "compiler/CompiledModel.h"

namespace lapidary {

/// Returns values for `--state` that cover the inputs and outputs whose names
/// pair up as exporters name state, and no others. It uses `*` where it can.
///
/// Names are no proof, so this is only ever advice to the user.
std::vector<std::string> suggestState(const Signature &signature);

} // namespace lapidary

#endif // LAPIDARY_COMPILER_COMMANDS_STATESUGGESTIONS_H
