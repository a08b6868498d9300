#include "compiler/PortParts.h"

#include "dialects/nn/State.h"
#include "dialects/onnx/Dtype.h"
#include "dialects/onnx/ElementTypes.h"
#include "dialects/onnx/OnnxDialect.h"

#include "llvm/ADT/StringSet.h"

namespace lapidary {

using onnx::OnnxDialect;

/// The name that the inputs give each symbol, or "".
using SymbolNames = ArrayRef<StringRef>;

/// A size is named by its formula, if that has only named sizes in it.
static Dimension describeSize(const Expr &size, SymbolNames symbols) {
  Dimension dimension{size.getConstant().value_or(-1)};
  if (size.getConstant())
    return dimension;
  if (const Atom *atom = size.getAtom(); atom && atom->isSymbol())
    dimension.slot = atom->id;
  if (size.contains([&](const Atom &atom) {
        return atom.isSymbol() && symbols[atom.id].empty();
      }))
    return dimension;
  llvm::raw_string_ostream os(dimension.name);
  size.print(os, [&](const Atom &atom) { return symbols[atom.id].str(); });
  return dimension;
}

static Part describePart(Type type, DictionaryAttr attrs, SymbolNames symbols) {
  auto tensor = cast<nn::TensorType>(type);
  ArrayRef<Expr> shape = tensor.getShape();
  if (auto packed = attrs.getAs<nn::ExprListAttr>(nn::NNDialect::shapeAttrName))
    shape = packed.getValue();
  Part part{onnx::getTypeCode(tensor.getElementType())};
  for (const Expr &size : shape)
    part.shape.push_back(describeSize(size, symbols));
  return part;
}

/// Describes a port whose tensors lie one after another in its part `data`.
static void describeRows(Port &port, TensorType declared, Part &data) {
  data.dtype = findDtype(port.dtype)->isPacked() ? LAPIDARY_UINT8 : port.dtype;
  port.hasRank = port.kind == PortKind::Sequence && declared.hasRank();
  if (port.hasRank)
    for (int64_t size : declared.getShape())
      port.shape.push_back({ShapedType::isDynamic(size) ? -1 : size});
}

/// Gives `port`, and its parts, what their stored types do not tell.
static void describeDeclared(Port &port, Type type, bool isInput) {
  if (auto optional = dyn_cast<onnx::OptionalType>(type)) {
    port.isOptional = true;
    type = optional.getElementType();
  }
  bool isSequence = isa<onnx::SequenceType>(type);
  type = onnx::getInnermostType(type);
  auto parts = MutableArrayRef(port.parts).drop_front(port.isOptional ? 1 : 0);
  if (auto map = dyn_cast<onnx::MapType>(type)) {
    port.kind = isSequence ? PortKind::MapSequence : PortKind::Map;
    port.keyDtype = parts.front().dtype = onnx::getTypeCode(map.getKeyType());
    port.dtype = onnx::getTypeCode(map.getValueType());
  } else {
    auto tensor = cast<TensorType>(type);
    port.kind = isSequence ? PortKind::Sequence : PortKind::Tensor;
    port.dtype = onnx::getTypeCode(tensor.getElementType());
    if (parts.size() > 1 && isInput && !isSequence) {
      parts.front().dtype = port.dtype;
      port.hasRank = false;
      return;
    }
    if (parts.size() > 1)
      return describeRows(port, tensor, parts.front());
  }
  parts.back().dtype = port.dtype;
  port.shape = parts.back().shape;
}

/// The names that the model gives a tensor's sizes go before their formulas.
static void nameSizes(Port &port, ArrayAttr names) {
  if (!names || port.kind != PortKind::Tensor ||
      names.size() != port.shape.size())
    return;
  for (auto [name, dimension] :
       llvm::zip_equal(names.getAsValueRange<StringAttr>(), port.shape))
    if (dimension.size < 0 && !name.empty())
      dimension.name = name;
}

static SmallVector<StringRef> findSymbolNames(func::FuncOp function) {
  llvm::StringSet<> given;
  for (unsigned i : llvm::seq(function.getNumArguments()))
    if (auto names =
            function.getArgAttrOfType<ArrayAttr>(i, OnnxDialect::dimsAttrName))
      given.insert_range(names.getAsValueRange<StringAttr>());
  auto symbols =
      function->getAttrOfType<ArrayAttr>(nn::NNDialect::symbolsAttrName);
  if (!symbols)
    return {};
  return llvm::map_to_vector(
      symbols.getAsValueRange<StringAttr>(),
      [&](StringRef name) { return given.contains(name) ? name : ""; });
}

static std::vector<Port> groupParts(TypeRange types, ArrayAttr allAttrs,
                                    SymbolNames symbols, bool areInputs) {
  std::vector<Port> ports;
  SmallVector<DictionaryAttr> descriptions;
  for (auto [i, type] : llvm::enumerate(types)) {
    auto attrs = cast<DictionaryAttr>(allAttrs[i]);
    if (auto name = attrs.getAs<StringAttr>(OnnxDialect::nameAttrName)) {
      ports.push_back({name.str()});
      descriptions.push_back(attrs);
    }
    ports.back().parts.push_back(describePart(type, attrs, symbols));
  }
  for (auto [port, attrs] : llvm::zip_equal(ports, descriptions)) {
    auto declared = attrs.getAs<TypeAttr>(OnnxDialect::declaredAttrName);
    describeDeclared(port, declared.getValue(), areInputs);
    nameSizes(port, attrs.getAs<ArrayAttr>(OnnxDialect::dimsAttrName));
  }
  return ports;
}

void describePorts(func::FuncOp function, Signature &signature) {
  SmallVector<StringRef> symbols = findSymbolNames(function);
  signature.inputs =
      groupParts(function.getArgumentTypes(), function.getArgAttrsAttr(),
                 symbols, /*areInputs=*/true);
  signature.outputs =
      groupParts(function.getResultTypes(), function.getResAttrsAttr(), symbols,
                 /*areInputs=*/false);
  // The runtime holds an input to its declared shapes, but nothing an output.
  for (Port &port : signature.outputs) {
    if (port.kind == PortKind::Sequence) {
      port.hasRank = false;
      port.shape.clear();
    }
  }
}

/// For each part of `ports`, the number of its port.
static SmallVector<size_t> findOwners(ArrayRef<Port> ports) {
  SmallVector<size_t> owners;
  for (auto [index, port] : llvm::enumerate(ports))
    owners.append(port.parts.size(), index);
  return owners;
}

/// Fills in what `nn-lay-out-state` has noted in the `attrs` of an argument.
static void describeLayout(State &state, DictionaryAttr attrs) {
  state.outerAxis = attrs.getAs<IntegerAttr>(nn::outerAxisAttrName).getInt();
  state.grows = attrs.contains(nn::growsAttrName);
  for (auto [axis, size] : llvm::enumerate(
           attrs.getAs<nn::ExprListAttr>(nn::firstShapeAttrName).getValue())) {
    const Atom *symbol = size.getAtom();
    state.sources.push_back(symbol ? int64_t{symbol->id} : -1);
    if (!symbol && !(state.grows && std::cmp_equal(axis, state.outerAxis)))
      state.input.shape[axis].size = size.getOffset();
  }
  state.input.parts.front().shape = state.input.shape;
}

void describeStates(func::FuncOp function, Signature &signature) {
  SmallVector<size_t> inputs = findOwners(signature.inputs);
  for (auto [result, output] : llvm::enumerate(findOwners(signature.outputs))) {
    auto fed =
        function.getResultAttrOfType<IntegerAttr>(result, nn::feedsAttrName);
    if (!fed)
      continue;
    size_t input = inputs[fed.getInt()];
    State state{signature.inputs[input], signature.outputs[output], input,
                output};
    describeLayout(state, function.getArgAttrDict(fed.getInt()));
    signature.states.push_back(std::move(state));
  }
  std::ranges::sort(signature.states, {}, &State::inputIndex);
}

void removeStatePorts(Signature &signature) {
  auto remove = [&](std::vector<Port> &ports, size_t State::*place) {
    std::vector<Port> rest;
    for (auto [index, port] : llvm::enumerate(ports))
      if (std::ranges::count(signature.states, index, place) == 0)
        rest.push_back(std::move(port));
    ports = std::move(rest);
  };
  remove(signature.inputs, &State::inputIndex);
  remove(signature.outputs, &State::outputIndex);
}

} // namespace lapidary
