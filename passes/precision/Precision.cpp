#include "passes/precision/Precision.h"

#include "mlir/IR/Builders.h"

using namespace mlir;

namespace lapidary {

constexpr StringLiteral precisionAttrName = "nn.precision",
                        calibrationAttrName = "nn.calibration";

/// Indexed by `Precision`.
constexpr std::array<StringLiteral, 6> names = {"full", "winograd", "int16",
                                                "bf16", "int8",     "int4"};

constexpr std::array lists = {std::pair("low", &Calibration::low),
                              std::pair("high", &Calibration::high),
                              std::pair("mean", &Calibration::mean),
                              std::pair("size", &Calibration::size),
                              std::pair("weight", &Calibration::weight)};

StringRef getName(Precision precision) {
  return names[llvm::to_underlying(precision)];
}

std::optional<Precision> findPrecision(StringRef name) {
  const auto *found = llvm::find(names, name);
  if (found == names.end())
    return std::nullopt;
  return static_cast<Precision>(found - names.begin());
}

void setPrecision(Operation *dot, Precision precision) {
  dot->setAttr(precisionAttrName,
               StringAttr::get(dot->getContext(), getName(precision)));
}

std::optional<Precision> getPrecision(Operation *dot) {
  auto name = dot->getAttrOfType<StringAttr>(precisionAttrName);
  return name ? findPrecision(name) : std::nullopt;
}

void setCalibration(Operation *dot, const Calibration &calibration) {
  Builder b(dot);
  NamedAttrList fields;
  for (auto [name, list] : lists)
    fields.set(name, b.getDenseF32ArrayAttr(calibration.*list));
  if (calibration.scalesRows)
    fields.set("scales_rows", b.getUnitAttr());
  dot->setAttr(calibrationAttrName, fields.getDictionary(b.getContext()));
}

std::optional<Calibration> getCalibration(Operation *dot, int64_t channels) {
  auto fields = dot->getAttrOfType<DictionaryAttr>(calibrationAttrName);
  if (!fields)
    return std::nullopt;
  Calibration calibration{.scalesRows = fields.contains("scales_rows")};
  for (auto [name, list] : lists) {
    auto values = fields.getAs<DenseF32ArrayAttr>(name);
    if (!values || values.size() != channels)
      return std::nullopt;
    calibration.*list = values.asArrayRef();
  }
  return calibration;
}

void forgetPrecision(Operation *dot) {
  dot->removeAttr(precisionAttrName);
  dot->removeAttr(calibrationAttrName);
}

} // namespace lapidary
