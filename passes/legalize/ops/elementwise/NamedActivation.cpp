#include "passes/legalize/ops/elementwise/NamedActivation.h"

#include "passes/legalize/ops/elementwise/Activations.h"

namespace lapidary {

namespace {

struct Definition {
  StringRef name;
  NamedActivation::Function function;
  /// The default of each parameter that the function has.
  std::optional<float> alpha, beta;
};

} // namespace

static constexpr Definition definitions[] = {
    {"Affine", [](Scalar x, double a, double b) { return a * x + b; }, 1, 0},
    {"Clip", [](Scalar x, double a, double b) { return min(max(x, a), b); },
     -INFINITY, INFINITY},
    {"Elu", [](Scalar x, double a, double) { return elu(x, a); }, 1},
    {"HardSigmoid", hardSigmoid, 0.2F, 0.5F},
    {"HardSwish", [](Scalar x, double, double) { return hardSwish(x); }},
    {"LeakyRelu", [](Scalar x, double a, double) { return leakyRelu(x, a); },
     0.01F},
    {"ParametricSoftplus",
     [](Scalar x, double a, double b) { return a * softplus(b * x); }, 1, 1},
    {"Relu", [](Scalar x, double, double) { return max(x, 0); }},
    {"ScaledTanh", [](Scalar x, double a, double b) { return a * tanh(b * x); },
     1, 1},
    {"Selu", [](Scalar x, double a, double b) { return b * elu(x, a); },
     1.67326319F, 1.05070102F},
    {"Sigmoid", [](Scalar x, double, double) { return sigmoid(x); }},
    {"Softplus", [](Scalar x, double, double) { return softplus(x); }},
    {"Softsign", [](Scalar x, double, double) { return softsign(x); }},
    {"Tanh", [](Scalar x, double, double) { return tanh(x); }},
    {"ThresholdedRelu",
     [](Scalar x, double a, double) { return select(x < a, x.like(0), x); }, 1},
};

static double takeParameter(ArrayRef<float> &given,
                            std::optional<float> fallback) {
  return fallback && !given.empty() ? given.consume_front()
                                    : fallback.value_or(0);
}

NamedActivation::NamedActivation(const Node &n, StringRef name,
                                 ArrayRef<float> &alphas,
                                 ArrayRef<float> &betas) {
  // Exporters differ in how they capitalize the names.
  const Definition *found =
      llvm::find_if(definitions, [&](const Definition &known) {
        return known.name.equals_insensitive(name);
      });
  if (found == std::end(definitions))
    n.reject(
        "the activation is '{0}', but must be one of: {1}", name,
        llvm::join(llvm::map_range(definitions, std::mem_fn(&Definition::name)),
                   ", "));
  function = found->function;
  alpha = takeParameter(alphas, found->alpha);
  beta = takeParameter(betas, found->beta);
}

} // namespace lapidary
