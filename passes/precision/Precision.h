// What `nn-apply-precision` is told of a layer, as attributes of its `dot`.

#ifndef LAPIDARY_PASSES_PRECISION_PRECISION_H
#define LAPIDARY_PASSES_PRECISION_PRECISION_H

#include "mlir/IR/Operation.h"

#include <vector>

namespace lapidary {

/// The arithmetic of a layer. `Winograd` is float32 with no check of its tiles.
enum class Precision : uint8_t { Full, Winograd, Int16, Bf16, Int8, Int4 };

llvm::StringRef getName(Precision precision);
std::optional<Precision> findPrecision(llvm::StringRef name);

/// What samples have shown of a layer's input. Each list has one number for
/// each channel.
struct Calibration {
  /// Whether the input gets its codes' grid from this, in `precision`.
  bool givesGrid(Precision precision) const {
    return precision == Precision::Int16 ||
           (precision == Precision::Int8 && !scalesRows);
  }

  std::vector<float> low, high, mean;
  /// The root mean squares of the channel, and of the weights that it meets, or
  /// 0 if the layer does not read it.
  std::vector<float> size, weight;
  /// Whether each row is to get a scale of its own in the run.
  bool scalesRows = false;
};

/// Sets `nn.precision`, which overrides the pass's option.
void setPrecision(mlir::Operation *dot, Precision precision);
std::optional<Precision> getPrecision(mlir::Operation *dot);

/// Sets `nn.calibration`.
void setCalibration(mlir::Operation *dot, const Calibration &calibration);
/// Nothing unless `dot` has one for so many channels.
std::optional<Calibration> getCalibration(mlir::Operation *dot,
                                          int64_t channels);

/// Removes both.
void forgetPrecision(mlir::Operation *dot);

} // namespace lapidary

#endif // LAPIDARY_PASSES_PRECISION_PRECISION_H
