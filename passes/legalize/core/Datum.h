#ifndef LAPIDARY_PASSES_LEGALIZE_CORE_DATUM_H
#define LAPIDARY_PASSES_LEGALIZE_CORE_DATUM_H

#include "passes/legalize/core/Node.h"

namespace lapidary {

/// A shape of which only some sizes may be known.
using Pattern = SmallVector<std::optional<Expr>, 4>;

/// The highest rank of a tensor whose rank is kept at run time.
constexpr int64_t maxStoredRank = 8;

/// An ONNX value of any type, as `nn` tensors and sizes.
struct Datum {
  enum Kind {
    /// An optional that is known to be empty, or a result that is left out.
    Nothing,
    /// A tensor.
    Plain,
    /// A tensor whose rank only the run knows, as a vector of its elements.
    Unranked,
    /// A sequence of known length, as its tensors.
    List,
    /// Any other sequence, as a vector of all elements. Unless all its tensors
    /// have one known shape, a table of their offsets and shapes follows.
    Packed,
    /// A map or a sequence of maps, as keys and values.
    Map
  };

  static Datum plain(Tensor x) { return {Plain, 1, {x.getValue()}}; }
  /// `element` is the type in which the sequence would be packed.
  static Datum list(ArrayRef<Value> tensors, Type element) {
    return {List, 1, SmallVector<Value, 1>(tensors), element};
  }

  bool isTensor() const { return kind == Plain || kind == Unranked; }
  bool isSequence() const { return kind == List || kind == Packed; }
  Expr getLength() const { return kind == List ? std::ssize(tensors) : extent; }

  Kind kind = Nothing;
  /// 0 for an empty optional, whose other members then mean nothing; else 1.
  Expr present{};
  SmallVector<Value, 1> tensors{};
  /// Of a sequence: the element type of its packed form.
  Type element{};
  /// The rank of an unranked tensor, or the length of a packed sequence.
  Expr extent{};
  /// For each rank that is possible, in rising order: the shape that an
  /// unranked tensor then has, or what a packed sequence's tensors share.
  SmallVector<Pattern, 0> patterns{};
  /// Of a list: its packed form, once that has been built.
  std::shared_ptr<const Datum> packed{};
};

using Data = SmallVector<Datum, 1>;

Data toData(ArrayRef<Tensor> tensors);
/// The reverse, which rejects the node if the ranks are not known.
Results getPlainTensors(Node &n, ArrayRef<Datum> data);

/// The shape that `pattern` gives in full, if it does.
std::optional<Shape> getKnownShape(const Pattern &pattern);

/// `shape` as a pattern. This rejects a rank that is too high to keep.
Pattern getPattern(const Node &n, ArrayRef<Expr> shape);

/// The shapes that a tensor may have, or those in a sequence.
SmallVector<Pattern, 0> getPatterns(const Node &n, const Datum &x);

/// Widens `patterns` to cover `more`.
void mergePatterns(SmallVector<Pattern, 0> &patterns, ArrayRef<Pattern> more);

/// The one of `choices` that `position` picks, inside a formula.
Scalar pick(Node &n, const Expr &position, ArrayRef<Scalar> choices);

/// A tensor of either kind, with a rank. This may fork: see `Node::decide`.
Tensor getRanked(Node &n, const Datum &x);

} // namespace lapidary

#endif // LAPIDARY_PASSES_LEGALIZE_CORE_DATUM_H
