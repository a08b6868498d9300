// What the classical models do with their scores, which are `[samples, count]`.

#ifndef LAPIDARY_PASSES_LEGALIZE_OPS_ML_SCORES_H
#define LAPIDARY_PASSES_LEGALIZE_OPS_ML_SCORES_H

#include "passes/legalize/ops/ml/Parameters.h"

namespace lapidary {

/// The values of 'post_transform', in the order of TreeEnsemble's numbers.
inline constexpr std::array<StringRef, 5> postTransforms = {
    "NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"};

/// For the support page.
inline constexpr StringRef probitCondition =
    "PROBIT is the approximation of ONNX's reference, within 0.2%.";

/// `x` times the transpose of `coefficients`, which has `count` rows and is the
/// attribute `name`.
Tensor multiplyByRows(Node &n, Tensor x, ArrayRef<double> coefficients,
                      int64_t count, StringRef name);
/// `values`, which has `count` rows of a value for each feature of `x`, as a
/// table of a row for each feature.
Tensor makeFeatureTable(Node &n, Tensor x, ArrayRef<double> values,
                        int64_t count, StringRef name);
/// Adds the attribute `name` to each sample's scores. It may be empty, or have
/// one value for all.
Tensor addOffsets(Node &n, Tensor scores, ArrayRef<double> offsets,
                  StringRef name);

Tensor applyPostTransform(Node &n, Tensor scores, StringRef transform);

/// The scores of both classes, from that of the second, which is in `column`.
/// They add up to `total`: 1 for probabilities, and 0 for margins.
Tensor scoreBothClasses(Node &n, Tensor scores, double total,
                        int64_t column = 0);

/// The labels of a classifier, from whichever attribute it has.
Integers readLabels(Node &n, std::optional<ArrayRef<int64_t>> integers,
                    std::optional<ArrayAttr> strings);
/// For each sample, the first of the `labels` whose score is highest.
Tensor chooseLabels(Node &n, Tensor scores, ArrayRef<int64_t> labels);

} // namespace lapidary

#endif // LAPIDARY_PASSES_LEGALIZE_OPS_ML_SCORES_H
