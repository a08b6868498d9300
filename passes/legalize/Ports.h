// A graph's input or output becomes one or more tensors of its function: its
// *parts*. runtime/descriptor.h has the same layout as the runtime sees it.

#ifndef LAPIDARY_PASSES_LEGALIZE_PORTS_H
#define LAPIDARY_PASSES_LEGALIZE_PORTS_H

#include "passes/legalize/flow/Versions.h"

#include "llvm/ADT/StringMap.h"

namespace lapidary {

/// Collects the parts of a function's inputs or outputs, with their attributes.
/// The first part of each has its name and its declared type.
class Ports {
public:
  /// A model that has convolutions `takesImages`.
  explicit Ports(Node &n, bool takesImages = false)
      : n(n), takesImages(takesImages) {}

  /// Adds the parts of an input as arguments of the current scope's block.
  Datum addInput(Type type, DictionaryAttr attrs);
  void addOutput(Datum x, Type type, DictionaryAttr attrs);

  ArrayRef<NamedSize> getNamedSizes() const { return namedSizes; }
  ArrayRef<Value> getParts() const { return parts; }
  SmallVector<DictionaryAttr> getAttrs() const;

private:
  void addPart(Tensor x);
  /// Marks the parts from `first` on as those of one port.
  void describe(size_t first, Type type, DictionaryAttr attrs);

  Tensor addArgument(ArrayRef<Expr> shape, Type element);
  Expr addInputSize(const Twine &name, std::optional<int64_t> typical = {},
                    SizeRange range = getWidestRange(Atom::Size));
  /// Such a size has the range and the typical value that `attrs` give its
  /// name.
  Expr addNamedSize(StringRef name, DictionaryAttr attrs,
                    std::optional<int64_t> typical);
  std::optional<int64_t> guessTypicalSize(RankedTensorType type,
                                          size_t dim) const;
  Shape getInputShape(RankedTensorType type, DictionaryAttr attrs,
                      bool isOptional);
  Datum addTensorInput(RankedTensorType type, DictionaryAttr attrs,
                       bool isOptional);
  Datum addUnrankedInput(Type element, DictionaryAttr attrs);
  Datum addSequenceInput(Type type, StringRef name);
  Datum addMapInput(Type type, StringRef name);

  void addTensorOutput(Tensor x, Type element);
  void addSequenceOutput(const Datum &sequence, Type element);

  Node &n;
  bool takesImages;
  SmallVector<NamedSize> namedSizes;
  SmallVector<Value> parts;
  SmallVector<NamedAttrList, 0> partAttrs;
};

} // namespace lapidary

#endif // LAPIDARY_PASSES_LEGALIZE_PORTS_H
