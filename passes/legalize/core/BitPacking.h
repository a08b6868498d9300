// Elements of 6, 4 and 2 bits have a byte each, but in a model's inputs and
// outputs. Pack and Unpack do the same to codes of any width.

#ifndef LAPIDARY_PASSES_LEGALIZE_CORE_BITPACKING_H
#define LAPIDARY_PASSES_LEGALIZE_CORE_BITPACKING_H

#include "passes/legalize/core/Node.h"

namespace lapidary {

/// Takes the units of `from` bits that `read` gives as one stream of bits, from
/// the low ones up, and returns the field `i` of those that have `to` bits.
/// `read` must give 0 for what is past the end.
Scalar readField(Node &n, function_ref<Scalar(const Expr &)> read, int64_t from,
                 int64_t to, const Expr &i);

/// Whether the inputs and outputs of this element type are packed.
bool isPacked(Type element);
/// The bytes that `count` elements take, packed.
Expr countPackedBytes(const Expr &count, Type element);

Type getByteType(MLIRContext *context);

Tensor unpackBits(Node &n, Tensor bytes, ArrayRef<Expr> shape, Type element);
Tensor packBits(Node &n, Tensor x);
ElementsAttr packBits(ElementsAttr value);

} // namespace lapidary

#endif // LAPIDARY_PASSES_LEGALIZE_CORE_BITPACKING_H
