#ifndef LAPIDARY_DIALECTS_NN_NNOPS_H
#define LAPIDARY_DIALECTS_NN_NNOPS_H

#include "dialects/nn/Effects.h"
#include "dialects/nn/SizeSymbol.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace lapidary {

/// How a type or an attribute holds a list of expressions.
struct ExprList : Shape {
  ExprList() = default;
  ExprList(ArrayRef<Expr> exprs) : Shape(exprs) {}

  friend llvm::hash_code hash_value(const ExprList &exprs) {
    return llvm::hash_combine_range(exprs.begin(), exprs.end());
  }
};

} // namespace lapidary

#include "dialects/nn/NNDialect.h.inc"
#include "dialects/nn/NNEnums.h.inc"
#include "dialects/nn/NNInterfaces.h.inc"

#define GET_ATTRDEF_CLASSES
#include "dialects/nn/NNAttributes.h.inc"
#define GET_TYPEDEF_CLASSES
#include "dialects/nn/NNTypes.h.inc"
#define GET_OP_CLASSES
#include "dialects/nn/NNOps.h.inc"

namespace lapidary::nn {

/// The `custom<Expr>` directive: an expression with no brackets round it.
ParseResult parseExpr(AsmParser &parser, ExprAttr &attr);
void printExpr(AsmPrinter &printer, Operation *op, ExprAttr attr);

/// The shape of a value of `TensorType`.
ArrayRef<Expr> getShape(Value tensor);
/// The element type of a tensor or a buffer.
Type getElementType(Value tensor);

} // namespace lapidary::nn

#endif // LAPIDARY_DIALECTS_NN_NNOPS_H
