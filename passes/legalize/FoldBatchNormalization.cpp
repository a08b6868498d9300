#include "dialects/nn/Constants.h"
#include "dialects/onnx/OnnxOps.h"
#include "passes/Passes.h"

#include <cfloat>
#include <cmath>

namespace lapidary {

#define GEN_PASS_DEF_FOLDBATCHNORMALIZATION
#include "passes/Passes.h.inc"

/// The elements of `value` if it is a constant, else null. PyTorch exports
/// equal parameters as Identity nodes of one.
static ElementsAttr getConstant(Value value) {
  while (auto identity = value.getDefiningOp<onnx::IdentityOp>())
    value = identity.getInput();
  auto constant = value.getDefiningOp<onnx::ConstantOp>();
  return constant ? constant.getValue() : ElementsAttr();
}

/// Whether `norm` scales each weight of `filter` but 0 to a normal float32. All
/// its parameters are literals with a value for each channel.
static bool staysNormal(ElementsAttr filter, onnx::BatchNormalizationOp norm) {
  std::optional<Magnitudes> weights = findMagnitudes(filter);
  ElementsAttr scales = getConstant(norm.getScale()),
               variances = getConstant(norm.getInputVar());
  auto fits = [&](double factor) {
    return factor == 0 || (weights->least * factor >= FLT_MIN &&
                           weights->largest * factor <= FLT_MAX);
  };
  return weights && llvm::all_of(llvm::seq(scales.size()), [&](int64_t i) {
           auto scale = dyn_cast<FloatAttr>(getElement(scales, i)),
                variance = dyn_cast<FloatAttr>(getElement(variances, i));
           if (!scale || !variance)
             return false;
           double inverse = 1 / std::sqrt(variance.getValueAsDouble() +
                                          norm.getEpsilon().convertToDouble());
           return fits(inverse) &&
                  fits(inverse * std::abs(scale.getValueAsDouble()));
         });
}

/// The Conv that can absorb `norm`, or null.
static onnx::ConvOp findAbsorber(onnx::BatchNormalizationOp norm) {
  auto conv = norm.getX().getDefiningOp<onnx::ConvOp>();
  if (!conv || !conv->hasOneUse() || norm.getTrainingMode() != 0)
    return {};
  ElementsAttr filter = getConstant(conv.getW());
  if (!filter || filter.empty() || filter.getShapedType().getRank() < 3)
    return {};
  // Scaled, round weights would no longer give exact sums.
  if (hasManyRoundWeights(filter))
    return {};
  ShapedType weights = filter.getShapedType();
  // Legalization judges anything that is malformed, under the right node.
  auto isPerChannel = [&](Value value) {
    ElementsAttr given = getConstant(value);
    return given &&
           given.getShapedType().getShape() == weights.getShape().take_front();
  };
  bool hasBias = !isa<NoneType>(conv.getB().getType());
  if (!llvm::all_of(norm->getOperands().drop_front(), isPerChannel) ||
      (hasBias && !isPerChannel(conv.getB())) || !staysNormal(filter, norm))
    return {};
  return conv;
}

/// The norm is affine in each channel. So the new bias is the norm of the old
/// one, and the new weights are the norm of the old with no mean and no bias.
static void absorb(onnx::ConvOp conv, onnx::BatchNormalizationOp norm) {
  ImplicitLocOpBuilder b(
      FusedLoc::get(norm.getContext(), {conv.getLoc(), norm.getLoc()}), norm);
  ShapedType weights = getConstant(conv.getW()).getShapedType();
  Type type = UnrankedTensorType::get(weights.getElementType());
  int64_t channels = weights.getDimSize(0);
  Value zeros = onnx::ConstantOp::create(
      b, cast<ElementsAttr>(b.getZeroAttr(weights.clone({channels}))));

  auto reshape = [&](Value x, ArrayRef<int64_t> shape) -> Value {
    Value sizes = onnx::ConstantOp::create(b, b.getI64TensorAttr(shape));
    Operation *op = onnx::ReshapeOp::create(b, type, ValueRange{x, sizes});
    op->setAttr(onnx::OnnxDialect::unroundedAttrName, b.getUnitAttr());
    return op->getResult(0);
  };
  auto normalize = [&](Value x, ArrayRef<int64_t> shape, Value bias,
                       Value mean) {
    Value batch = reshape(x, {1, channels, -1});
    auto copy = cast<onnx::BatchNormalizationOp>(b.clone(*norm));
    copy->setOperands({batch, norm.getScale(), bias, mean, norm.getInputVar()});
    copy->setAttr(onnx::OnnxDialect::unroundedAttrName, b.getUnitAttr());
    return reshape(copy.getY(), shape);
  };
  bool hasBias = !isa<NoneType>(conv.getB().getType());
  Value newWeights = normalize(conv.getW(), weights.getShape(), zeros, zeros);
  Value newBias = normalize(hasBias ? conv.getB() : zeros, {channels},
                            norm.getB(), norm.getInputMean());
  conv->moveBefore(norm);
  conv->setOperands({conv.getX(), newWeights, newBias});
  conv->setLoc(b.getLoc());
  norm.getY().replaceAllUsesWith(conv.getY());
  norm.erase();
}

namespace {

struct FoldBatchNormalization
    : impl::FoldBatchNormalizationBase<FoldBatchNormalization> {
  void runOnOperation() override {
    getOperation().walk([](onnx::BatchNormalizationOp norm) {
      if (onnx::ConvOp conv = findAbsorber(norm))
        absorb(conv, norm);
    });
  }
};

} // namespace
} // namespace lapidary
