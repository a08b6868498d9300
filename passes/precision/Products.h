// The narrow forms of a layer's product. The weights' codes and scales are
// formulas of the model's weights, which constant folding computes.

#ifndef LAPIDARY_PASSES_PRECISION_PRODUCTS_H
#define LAPIDARY_PASSES_PRECISION_PRODUCTS_H

#include "passes/precision/Activations.h"
#include "passes/precision/Layer.h"

namespace lapidary {

/// Multiplies codes of the input, which are on a grid that the samples gave.
void multiplyOnGrid(const Layer &layer, const Narrowed &input,
                    const Calibration &samples);

/// Multiplies `byte`s that are scaled in each run: row by row, or else for each
/// image. With `samples`, the channels are centred and balanced first.
void multiplyScaledInRun(const Layer &layer, Type byte,
                         const std::optional<Calibration> &samples);

/// Gives the weights 4 bits, in blocks along the depth that each have a scale.
/// With `samples`, a scale favours the weights that meet large inputs.
void multiplyInBlocks(const Layer &layer,
                      const std::optional<Calibration> &samples);

} // namespace lapidary

#endif // LAPIDARY_PASSES_PRECISION_PRODUCTS_H
