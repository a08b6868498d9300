// The nodes that --extern-op binds to functions of the application's.
//
// Where the model gives every size, the function writes to the program's own
// buffers. Else the session holds the outputs until the program has read their
// sizes and made room. Either way, the function runs once.

#include "dialects/onnx/ElementTypes.h"
#include "passes/legalize/core/Graph.h"
#include "passes/legalize/ops/Lowerings.h"
#include "passes/legalize/ops/calls/HostCalls.h"
#include "runtime/include/lapidary.h"
#include "runtime/ops/payloads.h"

#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

namespace lapidary {
namespace {

/// An output that the node has, as the model declares it.
struct Declared {
  int64_t dtype;
  /// None where the function decides.
  SmallVector<std::optional<Expr>> sizes;
};

} // namespace

static bool isLeftOut(Value value) { return isa<NoneType>(value.getType()); }

static int64_t getDtype(Type type) {
  return onnx::getTypeCode(getElementTypeOrSelf(type));
}

/// The function gets each attribute as a tensor.
static ElementsAttr toTensor(Node &n, NamedAttribute attribute) {
  Type string = n.getType<onnx::StringType>();
  return TypeSwitch<Attribute, ElementsAttr>(attribute.getValue())
      .Case([](ElementsAttr value) { return value; })
      .Case<IntegerAttr, FloatAttr>([&](auto value) {
        return DenseElementsAttr::get(
            RankedTensorType::get({}, value.getType()), Attribute(value));
      })
      .Case<DenseI64ArrayAttr, DenseF32ArrayAttr>([&](auto list) {
        return DenseElementsAttr::get(
            RankedTensorType::get({list.size()}, list.getElementType()),
            list.asArrayRef());
      })
      .Case([&](StringAttr text) {
        return DenseElementsAttr::get(RankedTensorType::get({}, string),
                                      ArrayRef(text.getValue()));
      })
      .Case([&](ArrayAttr list) {
        auto texts = llvm::to_vector(list.getAsValueRange<StringAttr>());
        return DenseElementsAttr::get(
            RankedTensorType::get({std::ssize(texts)}, string),
            ArrayRef(texts));
      })
      .Default([&](Attribute) -> ElementsAttr {
        throw Rejection(
            llvm::formatv(
                "the attribute '{0}' cannot be passed to a C function",
                attribute.getName().getValue()),
            "use only numbers, strings and tensors as attributes");
      });
}

/// The size that the model's inputs give `name`, if they do.
static std::optional<Expr> findSize(Node &n, StringRef name) {
  const llvm::StringMap<Expr> &sizes = n.getGraph().namedSizes;
  auto found = sizes.find(name);
  return found == sizes.end() ? std::nullopt : std::optional(found->second);
}

static SmallVector<Declared> describeOutputs(Node &n, onnx::ExternOp op) {
  SmallVector<Declared> outputs;
  for (auto [output, names] : llvm::zip(op.getOutputs(), op.getResultDims())) {
    if (isLeftOut(output))
      continue;
    auto type = cast<RankedTensorType>(output.getType());
    Declared &declared = outputs.emplace_back(getDtype(type));
    for (auto [size, name] :
         llvm::zip_equal(type.getShape(),
                         cast<ArrayAttr>(names).getAsValueRange<StringAttr>()))
      declared.sizes.push_back(ShapedType::isDynamic(size) ? findSize(n, name)
                                                           : Expr(size));
  }
  return outputs;
}

/// The call with its inputs and its payload, and as yet no outputs.
static HostCall startCall(Node &n, onnx::ExternOp op, bool holdsOutputs) {
  DictionaryAttr attributes = op.getNodeAttributes();
  HostCall call(n, "callExtern");
  call.record(lapidary_extern_payload{
      std::ssize(attributes.getValue()), std::ssize(op.getInputs()),
      std::ssize(op.getOutputs()), holdsOutputs});
  std::string names = op.getSymbol().str() + '\0';
  for (NamedAttribute attribute : attributes) {
    ElementsAttr value = toTensor(n, attribute);
    call.input(n.literal(value), getDtype(value.getType()));
    names += attribute.getName().str() + '\0';
  }

  int64_t operand = std::ssize(attributes.getValue());
  for (Value input : op.getInputs()) {
    call.record(lapidary_extern_port{isLeftOut(input) ? -1 : operand++});
    if (!isLeftOut(input))
      call.input(n.input(input), getDtype(input.getType()));
  }
  operand = 0;
  for (Value output : op.getOutputs()) {
    auto type = dyn_cast<RankedTensorType>(output.getType());
    call.record(
        type ? lapidary_extern_port{operand++, getDtype(type), type.getRank()}
             : lapidary_extern_port{-1});
  }
  return call.bytes(names);
}

static Results callWithKnownSizes(Node &n, onnx::ExternOp op,
                                  ArrayRef<Declared> outputs) {
  HostCall call = startCall(n, op, /*holdsOutputs=*/false);
  for (const Declared &output : outputs)
    call.output(llvm::map_to_vector(output.sizes,
                                    [](const auto &size) { return *size; }),
                output.dtype);
  return call.make();
}

static Results callAndAskSizes(Node &n, onnx::ExternOp op,
                               ArrayRef<Declared> outputs) {
  int64_t mostAxes = 0;
  for (const Declared &output : outputs)
    mostAxes = std::max(mostAxes, std::ssize(output.sizes));
  Tensor sizes = startCall(n, op, /*holdsOutputs=*/true)
                     .output({std::ssize(outputs), mostAxes}, LAPIDARY_INT64)
                     .make()[0];

  HostCall fetch(n, "fetchHeldOutputs");
  fetch.input(sizes, LAPIDARY_INT64);
  for (auto [row, output] : llvm::enumerate(outputs)) {
    Shape shape;
    for (auto [axis, declared] : llvm::enumerate(output.sizes)) {
      Index place = {static_cast<int64_t>(row), static_cast<int64_t>(axis)};
      Expr given = n.size([&] { return sizes(place); });
      if (declared)
        n.requireEqual(given, *declared,
                       op.getSymbol() + "() must give an output the size that "
                                        "the model declares");
      shape.push_back(declared ? *declared : n.dimension(given));
    }
    fetch.output(shape, output.dtype);
  }
  return fetch.make();
}

static Results lowerExtern(Node &n, onnx::ExternOp op) {
  SmallVector<Declared> outputs = describeOutputs(n, op);
  bool isOpen = llvm::any_of(outputs, [](const Declared &output) {
    return llvm::is_contained(output.sizes, std::nullopt);
  });
  Results given = isOpen ? callAndAskSizes(n, op, outputs)
                         : callWithKnownSizes(n, op, outputs);
  // Any tensor may hold the place of an output that the node leaves out.
  Results results;
  ArrayRef<Tensor> rest = given;
  for (Value output : op.getOutputs()) {
    if (rest.empty())
      break;
    results.push_back(rest.front());
    rest = rest.drop_front(isLeftOut(output) ? 0 : 1);
  }
  return results;
}

void addExterns(Registry &ops) { ops.add<onnx::ExternOp>(lowerExtern); }

} // namespace lapidary
