#ifndef LAPIDARY_COMPILER_COMPILEDMODEL_H
#define LAPIDARY_COMPILER_COMPILEDMODEL_H

#include "codegen/MachineCode.h"
#include "compiler/import/ModelMetadata.h"
#include "runtime/include/lapidary.h"

#include "mlir/IR/AsmState.h"
#include "llvm/TargetParser/Triple.h"

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace lapidary {

/// One dimension of an input or an output.
struct Dimension {
  /// The size, or -1 where it is known only at run time.
  int64_t size = -1;
  /// For a dynamic dimension of an input, its slot in the table of sizes.
  /// Dimensions that share a slot must be equal.
  int64_t slot = -1;
  /// What a user calls a dynamic dimension: "batch", "past + 1".
  std::string name;
};

/// A tensor that the host program takes or gives.
struct Part {
  /// ONNX's type code.
  int32_t dtype = 0;
  std::vector<Dimension> shape;
  /// For an input that may be left unset, where its default is in the weights.
  std::optional<int64_t> defaultOffset;
  std::vector<int64_t> defaultShape;
};

enum class PortKind : uint8_t {
  Tensor = LAPIDARY_TENSOR,
  Sequence = LAPIDARY_SEQUENCE,
  Map = LAPIDARY_MAP,
  MapSequence = LAPIDARY_MAP_SEQUENCE,
};

/// An input or an output of a model.
struct Port {
  std::string name;
  PortKind kind = PortKind::Tensor;
  /// Whether its type lets the value be absent.
  bool isOptional = false;
  /// For the kinds that have keys.
  int32_t keyDtype = 0;
  /// These describe the tensor, the values, or each tensor of the sequence.
  int32_t dtype = 0;
  bool hasRank = true;
  std::vector<Dimension> shape;
  /// As runtime/descriptor.h lists them.
  std::vector<Part> parts;
};

/// An output that a session keeps, for an input of its next run.
struct State {
  Port input, output;
  /// Their places among all the inputs and the outputs of the model.
  size_t inputIndex = 0, outputIndex = 0;
  /// The rest is as `lapidary_state` has it.
  int64_t outerAxis = 0;
  bool grows = false;
  std::vector<int64_t> sources;
};

/// A node of a CUDA model that the host computes.
struct HostNode {
  std::string name;
  /// Whether the host first waits for the device, since data decides a size,
  /// or is computed on the host.
  bool waits = false;
};

/// What a model takes, gives and says of itself, and the memory that it needs.
struct Signature {
  /// Required inputs come first.
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  /// In the order of their inputs. Their ports are not among the others.
  std::vector<State> states;
  ModelMetadata metadata;
  int64_t weightBytes = 0;
  /// The size of the arenas, unless it depends on the inputs.
  std::optional<int64_t> arenaBytes;
  llvm::Triple triple;
  Requirements requirements;
  /// For CUDA, what does not run on the device.
  std::vector<HostNode> hostNodes;
};

/// `signature` with the ports of its states back in their places.
inline Signature withStatePorts(Signature signature) {
  std::map<size_t, const Port *> outputs;
  for (const State &state : signature.states) {
    signature.inputs.insert(signature.inputs.begin() +
                                static_cast<ptrdiff_t>(state.inputIndex),
                            state.input);
    outputs[state.outputIndex] = &state.output;
  }
  for (auto [index, port] : outputs)
    signature.outputs.insert(
        signature.outputs.begin() + static_cast<ptrdiff_t>(index), *port);
  return signature;
}

/// One kernel launch of the host program.
struct Step {
  /// An index into each variant's table of kernels, or into the device's.
  int64_t kernel = 0;
  /// No other step has it: "conv, relu [Winograd inputs]".
  std::string name;
  /// The message for a kernel that reports an index out of range.
  std::string failure;

  // The rest is for `lapidary bench`, and is not in the library.

  /// The nodes that it computes. The first does most of the work.
  std::vector<std::string> nodes;
  /// The operator of the first.
  std::string op;
  /// What tells it from that node's other kernels.
  std::string part;
  Arithmetic arithmetic = Arithmetic::Float32;
  /// How much of the weights each launch is sure to read.
  int64_t weightBytes = 0;
};

/// A constant, and its place in the weights. Gaps between them are zero.
struct Weight {
  int64_t offset = 0;
  mlir::AsmResourceBlob bytes;
};

/// A model as machine code and weights, ready to be packaged with the runtime.
struct CompiledModel : MachineCode {
  /// A C identifier. Every symbol in `objects` is hidden and starts with it.
  std::string name;
  bool hasExternalWeights = false;
  Signature signature;
  int64_t sizeCount = 0;
  int64_t arenaCount = 0;
  std::vector<Step> steps;
  /// The strings that the program knows by number, from "" on; none unless it
  /// has to do with strings.
  std::vector<std::string> strings;
  /// The symbols of the application's functions.
  std::set<std::string> externs;
  /// The symbol of the `lapidary_program`.
  std::string programSymbol;
  /// In rising order of offset.
  std::vector<Weight> weights;
};

/// The weights' file, or their symbol, which its dot keeps from any C name.
inline std::string getWeightsName(const std::string &modelName) {
  return modelName + ".weights";
}

} // namespace lapidary

#endif // LAPIDARY_COMPILER_COMPILEDMODEL_H
