#ifndef LAPIDARY_COMPILER_COMMANDS_INPUTS_H
#define LAPIDARY_COMPILER_COMMANDS_INPUTS_H

#include "compiler/CompiledModel.h"
#include "compiler/commands/Arguments.h"
#include "compiler/commands/Tensor.h"

namespace lapidary {

/// A tensor from a file, not yet matched with an input of the model.
struct GivenInput {
  std::string path;
  Tensor tensor;
  /// The N of input_N.pb; none for --input, which gives a name.
  std::optional<size_t> position;
};

/// Tensors by the index of their input.
using InputValues = std::map<size_t, Tensor>;

/// Reads the files of --inputs and --input. This needs no model, so that a
/// mistake shows before a long compile.
llvm::Expected<std::vector<GivenInput>> readInputs(const Arguments &arguments);

/// Gives each tensor to the input that it names, or else to the one at its
/// position. One from --input overrides one from --inputs.
llvm::Expected<InputValues> matchInputs(std::vector<GivenInput> given,
                                        llvm::ArrayRef<Port> ports);

/// Makes the same values on every call: floats in [-1, 1), and integers that
/// are 0 or 1, which suit an index and a mask alike. A dynamic dimension has
/// the size that it has in `known`, or else 1.
Tensor makeSeededInput(size_t index, llvm::ArrayRef<Port> ports,
                       const InputValues &known);

} // namespace lapidary

#endif // LAPIDARY_COMPILER_COMMANDS_INPUTS_H
