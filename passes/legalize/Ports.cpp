#include "passes/legalize/Ports.h"

#include "dialects/onnx/OnnxDialect.h"
#include "dialects/onnx/SizeHints.h"
#include "passes/legalize/core/BitPacking.h"
#include "passes/legalize/core/Graph.h"
#include "passes/legalize/flow/Packing.h"

#include "mlir/IR/TypeUtilities.h"

namespace lapidary {

using onnx::OnnxDialect;

static StringRef getName(DictionaryAttr attrs) {
  auto name = attrs.getAs<StringAttr>(OnnxDialect::nameAttrName);
  return name ? name.getValue() : "input";
}

void Ports::addPart(Tensor x) {
  parts.push_back(x.getValue());
  partAttrs.emplace_back();
}

void Ports::describe(size_t first, Type type, DictionaryAttr attrs) {
  for (StringRef key : {OnnxDialect::nameAttrName, OnnxDialect::dimsAttrName})
    if (Attribute value = attrs.get(key))
      partAttrs[first].set(key, value);
  Attribute declared = attrs.get(OnnxDialect::declaredAttrName);
  partAttrs[first].set(OnnxDialect::declaredAttrName,
                       declared ? declared : TypeAttr::get(type));
}

SmallVector<DictionaryAttr> Ports::getAttrs() const {
  return llvm::map_to_vector(partAttrs, [&](const NamedAttrList &attrs) {
    return attrs.getDictionary(n.getContext());
  });
}

Tensor Ports::addArgument(ArrayRef<Expr> shape, Type element) {
  Tensor x = n.tensor(n.getGraph().getScope().getBlock().addArgument(
      nn::TensorType::get(shape, element), n.getLoc()));
  addPart(x);
  return x;
}

/// What the dictionary `key` among `attrs` has for `name`, or null.
template <typename Hint>
static Hint findHint(DictionaryAttr attrs, StringRef key, StringRef name) {
  auto hints = attrs.getAs<DictionaryAttr>(key);
  return hints ? hints.getAs<Hint>(name) : Hint();
}

Expr Ports::addInputSize(const Twine &name, std::optional<int64_t> typical,
                         SizeRange range) {
  Graph &graph = n.getGraph();
  Expr symbol = graph.addSymbol(Atom::Size, name.str());
  SizeSymbol size = graph.sizes.get(symbol);
  size.typical = typical.value_or(size.typical);
  graph.sizes.set(size);
  graph.narrow(symbol, range);
  nn::InputSizeOp::create(n, graph.sizes.get(symbol));
  return symbol;
}

Expr Ports::addNamedSize(StringRef name, DictionaryAttr attrs,
                         std::optional<int64_t> typical) {
  if (auto hint = findHint<IntegerAttr>(attrs, onnx::typicalAttrName, name))
    typical = hint.getInt();
  auto range = findHint<DenseI64ArrayAttr>(attrs, onnx::rangesAttrName, name);
  return addInputSize(name, typical,
                      range ? SizeRange{range[0], range[1]}
                            : getWidestRange(Atom::Size));
}

/// Images of any size mostly come one at a time, and are large enough that some
/// pixels are left after a network has halved them five times.
std::optional<int64_t> Ports::guessTypicalSize(RankedTensorType type,
                                               size_t dim) const {
  constexpr int64_t usualSide = 256;
  if (!takesImages || type.getRank() != 4 ||
      llvm::count_if(type.getShape().drop_front(), ShapedType::isDynamic) < 2)
    return std::nullopt;
  return dim == 0 ? 1 : usualSide;
}

/// Gives each dynamic dimension a symbol of its own.
Shape Ports::getInputShape(RankedTensorType type, DictionaryAttr attrs,
                           bool isOptional) {
  auto names = attrs.getAs<ArrayAttr>(OnnxDialect::dimsAttrName);
  Shape shape;
  for (auto [dim, size] : llvm::enumerate(type.getShape())) {
    StringRef name = names ? cast<StringAttr>(names[dim]).getValue() : "";
    std::optional<int64_t> typical = guessTypicalSize(type, dim);
    if (!ShapedType::isDynamic(size)) {
      shape.push_back(size);
    } else if (name.empty()) {
      shape.push_back(
          addInputSize(getName(attrs) + ".shape[" + Twine(dim) + "]", typical));
    } else if (isOptional) {
      // The sizes of an empty optional mean nothing.
      shape.push_back(addInputSize(name, typical));
    } else {
      shape.push_back(addNamedSize(name, attrs, typical));
      namedSizes.push_back({name, shape.back(), parts.size(), dim});
    }
  }
  return shape;
}

Datum Ports::addTensorInput(RankedTensorType type, DictionaryAttr attrs,
                            bool isOptional) {
  Shape shape = getInputShape(type, attrs, isOptional);
  Type element = getStoredType(type.getElementType());
  auto fallback = attrs.getAs<ElementsAttr>(OnnxDialect::defaultAttrName);
  if (!isPacked(element)) {
    Tensor x = addArgument(shape, element);
    if (fallback)
      partAttrs.back().set(nn::NNDialect::defaultAttrName,
                           getStoredValue(n.getGraph(), fallback));
    return Datum::plain(x);
  }

  if (fallback && !type.hasStaticShape())
    throw Rejection(
        "it has a default and a dynamic shape, and its elements "
        "are smaller than a byte",
        "pass --freeze-initializers, or fix its shape with --shape");
  Tensor bytes = addArgument(countPackedBytes(product(shape), element),
                             getByteType(n.getContext()));
  partAttrs.back().set(nn::NNDialect::shapeAttrName,
                       nn::ExprListAttr::get(n.getContext(), ArrayRef(shape)));
  if (fallback)
    partAttrs.back().set(nn::NNDialect::defaultAttrName, packBits(fallback));
  return Datum::plain(unpackBits(n, bytes, shape, element));
}

Datum Ports::addUnrankedInput(Type element, DictionaryAttr attrs) {
  Datum x =
      addTensorInput(RankedTensorType::get({ShapedType::kDynamic}, element),
                     n.getDictionaryAttr({}), /*isOptional=*/false);
  x.kind = Datum::Unranked;
  x.extent = addInputSize(getName(attrs) + ".rank");
  Shape sizes;
  x.patterns.emplace_back();
  for (int64_t dim = 0; dim < maxStoredRank; ++dim) {
    sizes.push_back(
        addInputSize(getName(attrs) + ".shape[" + Twine(dim) + "]"));
    x.patterns.push_back(getPattern(n, sizes));
  }
  addArgument(join({{0, x.extent}, sizes}), n.getI64Type());
  return x;
}

Datum Ports::addSequenceInput(Type type, StringRef name) {
  auto tensors = cast<TensorType>(onnx::getInnermostType(type));
  Datum sequence{Datum::Packed, 1, {}, n.getGraph().getPackedType(type)};
  Tensor data = addArgument(addInputSize(name + ".elements"),
                            getStoredType(tensors.getElementType()));
  sequence.extent = addInputSize(name + ".length");
  Tensor table = addArgument({sequence.extent, tableWidth}, n.getI64Type());

  // A size with a name may differ from one tensor to the next.
  if (tensors.hasRank()) {
    Pattern &pattern = sequence.patterns.emplace_back();
    for (int64_t size : tensors.getShape())
      pattern.push_back(ShapedType::isDynamic(size)
                            ? std::nullopt
                            : std::optional<Expr>(size));
    if (tensors.getRank() > maxStoredRank)
      throw Rejection(llvm::formatv("its tensors have rank {0}, and the limit "
                                    "is {1}",
                                    tensors.getRank(), maxStoredRank),
                      "reshape them to fewer axes");
  } else {
    for (int64_t rank = 0; rank <= maxStoredRank; ++rank)
      sequence.patterns.emplace_back(rank);
  }
  sequence.tensors = {n.convert(data, sequence.element).getValue()};
  if (!getUniformShape(sequence))
    sequence.tensors.push_back(table.getValue());
  return sequence;
}

Datum Ports::addMapInput(Type type, StringRef name) {
  auto map = cast<onnx::MapType>(onnx::getInnermostType(type));
  Shape shape = {addInputSize(name + ".keys")};
  Tensor keys = addArgument(shape, getStoredType(map.getKeyType()));
  if (type != map)
    shape.insert(shape.begin(), addInputSize(name + ".length"));
  Tensor values = addArgument(shape, getStoredType(map.getValueType()));
  return {Datum::Map, 1, {keys.getValue(), values.getValue()}};
}

Datum Ports::addInput(Type type, DictionaryAttr attrs) {
  size_t first = parts.size();
  auto optional = dyn_cast<onnx::OptionalType>(type);
  Type content = optional ? optional.getElementType() : type;
  Expr present = 1;
  if (optional)
    present = n.sizes(addArgument({}, n.getI64Type()), "present").front();

  Datum x;
  if (auto tensor = dyn_cast<RankedTensorType>(content))
    x = addTensorInput(tensor, attrs, static_cast<bool>(optional));
  else if (auto open = dyn_cast<UnrankedTensorType>(content))
    x = addUnrankedInput(open.getElementType(), attrs);
  else if (isa<onnx::MapType>(onnx::getInnermostType(content)))
    x = addMapInput(content, getName(attrs));
  else
    x = addSequenceInput(content, getName(attrs));
  x.present = present;
  describe(first, type, attrs);
  return x;
}

void Ports::addTensorOutput(Tensor x, Type element) {
  x = n.convert(x, element);
  if (!isPacked(element))
    return addPart(x);
  addPart(packBits(n, x));
  partAttrs.back().set(nn::NNDialect::shapeAttrName,
                       nn::ExprListAttr::get(n.getContext(), x.shape()));
}

void Ports::addSequenceOutput(const Datum &sequence, Type element) {
  addPart(n.convert(n.tensor(sequence.tensors[0]), element));
  addPart(getTable(n, sequence));
}

void Ports::addOutput(Datum x, Type type, DictionaryAttr attrs) {
  size_t first = parts.size();
  Type content = type;
  if (auto optional = dyn_cast<onnx::OptionalType>(type)) {
    content = optional.getElementType();
    addPart(n.map({}, [&](const Index &) { return n.scalar(x.present); }));
  }
  Type element =
      getStoredType(getElementTypeOrSelf(onnx::getInnermostType(type)));
  if (x.kind == Datum::Nothing)
    x = isa<TensorType>(content) ? Datum::plain(n.zeros({}, element))
                                 : Datum::list({}, element);

  if (x.kind == Datum::Map) {
    for (Value tensor : x.tensors)
      addPart(n.tensor(tensor));
  } else if (x.kind == Datum::Plain) {
    addTensorOutput(n.tensor(x.tensors[0]), element);
  } else if (x.kind == Datum::Unranked) {
    // Only a sequence's table can tell a rank.
    addSequenceOutput(insertPacked(n, pack(n, Datum::list({}, element)), 0, x),
                      element);
  } else {
    addSequenceOutput(pack(n, x), element);
  }
  describe(first, type, attrs);
}

} // namespace lapidary
