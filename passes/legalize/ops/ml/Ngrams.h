#ifndef LAPIDARY_PASSES_LEGALIZE_OPS_ML_NGRAMS_H
#define LAPIDARY_PASSES_LEGALIZE_OPS_ML_NGRAMS_H

#include "dialects/onnx/OnnxOps.h"
#include "passes/legalize/core/Node.h"

namespace lapidary {

Tensor lowerTfIdfVectorizer(Node &n, onnx::TfIdfVectorizerOp op);

} // namespace lapidary

#endif // LAPIDARY_PASSES_LEGALIZE_OPS_ML_NGRAMS_H
