#include "compiler/commands/verify/Operators.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace lapidary::verify {

static bool isAmong(StringRef op, StringRef names) {
  return is_contained(split(names, ' '), op);
}

bool onlyMoves(StringRef op) {
  return isAmong(
      op, "Abs Clip Concat Expand Flatten Gather GatherElements GatherND "
          "Identity Max MaxPool Min Neg Pad ReduceMax ReduceMin Relu Reshape "
          "Slice Split Squeeze Tile Transpose Unsqueeze Where");
}

bool isPointwise(StringRef op) {
  return onlyMoves(op) ||
         isAmong(op,
                 "Acos Acosh Add Asin Asinh Atan Atanh Cast CastLike Ceil "
                 "Cos Cosh Div Erf Exp Expm1 Floor Log Log1p Mod Mul Pow "
                 "Reciprocal Round Sigmoid Sign Sin Sinh Sqrt Sub Tan Tanh");
}

bool stepsWithin(StringRef op) {
  return isAmong(op,
                 "GridSample MaxRoiPool Range Resize ms.DynamicQuantizeLSTM "
                 "ms.DynamicQuantizeMatMul ms.QAttention");
}

bool steps(StringRef op) {
  return stepsWithin(op) || op.starts_with("TreeEnsemble") ||
         isAmong(op, "Binarizer Ceil Floor Hardmax Mod Round Shrink Sign "
                     "ThresholdedRelu Unique");
}

} // namespace lapidary::verify
