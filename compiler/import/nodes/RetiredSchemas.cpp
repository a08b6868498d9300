// The operators that were experimental until opset 9 or 10. Old exports hold
// them, but libonnx has dropped their schemas. Each has a body here, or a step
// in upgrades/Retired.cpp.

#include "compiler/import/nodes/Schemas.h"
#include "dialects/onnx/schemas/Schemas.h"

namespace lapidary::importer {

static std::vector<schemas::Declaration> declareRetiredOps() {
  std::string_view floats = "T: float16, float, double";
  return {
      {.name = "Affine",
       .inputs = {"X: T"},
       .outputs = {"Y: T"},
       .attributes = {"alpha: float = 1.0", "beta: float = 0.0"},
       .types = {floats},
       .body = R"({ a = Constant <value_float: float = @alpha> ()
                    b = Constant <value_float: float = @beta> ()
                    A = CastLike (a, X)
                    B = CastLike (b, X)
                    scaled = Mul (A, X)
                    Y = Add (scaled, B) })"},
      {.name = "ConstantFill",
       .inputs = {"input?: T1"},
       .outputs = {"output: T2"},
       .attributes = {"dtype: int = 1", "extra_shape?: ints",
                      "input_as_shape?: int", "shape?: ints",
                      "value: float = 0.0"},
       .types = {"T1: float, int32, int64, bool",
                 "T2: float, int32, int64, bool"}},
      {.name = "Crop",
       .inputs = {"input: T"},
       .outputs = {"output: T"},
       .attributes = {"border: ints", "scale?: ints"},
       .types = {floats}},
      {.name = "DynamicSlice",
       .inputs = {"data: T", "starts: Tind", "ends: Tind", "axes?: Tind"},
       .outputs = {"output: T"},
       .types = {"T: uint8, uint16, uint32, uint64, int8, int16, int32, int64, "
                 "float16, float, double, string, bool, complex64, complex128",
                 "Tind: int32, int64"}},
      {.name = "GivenTensorFill",
       .inputs = {"shape?: T1"},
       .outputs = {"X: float"},
       .attributes = {"extra_shape?: ints", "input_as_shape?: int",
                      "shape?: ints", "values: floats"},
       .types = {"T1: float16, float, double, int32, int64"}},
      {.name = "ImageScaler",
       .inputs = {"input: T"},
       .outputs = {"output: T"},
       .attributes = {"bias: floats = [0.0]", "scale: float = 1.0"},
       .types = {floats},
       .body = R"({ s = Constant <value_float: float = @scale> ()
                    b = Constant <value_floats: floats = @bias> ()
                    image_axes = Constant <value_ints = [1, 2]> ()
                    by_channel = Unsqueeze (b, image_axes)
                    S = CastLike (s, input)
                    B = CastLike (by_channel, input)
                    scaled = Mul (S, input)
                    output = Add (scaled, B) })"},
      {.name = "MeanVarianceNormalization",
       .inputs = {"input: T"},
       .outputs = {"output: T"},
       .attributes = {"across_channels: int = 0",
                      "normalize_variance: int = 1"},
       .types = {floats}},
      {.name = "ParametricSoftplus",
       .inputs = {"X: T"},
       .outputs = {"Y: T"},
       .attributes = {"alpha: float", "beta: float"},
       .types = {floats},
       .body = R"({ a = Constant <value_float: float = @alpha> ()
                    b = Constant <value_float: float = @beta> ()
                    A = CastLike (a, X)
                    B = CastLike (b, X)
                    scaled = Mul (B, X)
                    bent = Softplus (scaled)
                    Y = Mul (A, bent) })"},
      {.name = "Scale",
       .inputs = {"input: T"},
       .outputs = {"output: T"},
       .attributes = {"scale: float = 1.0"},
       .types = {floats},
       .body = R"({ s = Constant <value_float: float = @scale> ()
                    S = CastLike (s, input)
                    output = Mul (S, input) })"},
      {.name = "ScaledTanh",
       .inputs = {"input: T"},
       .outputs = {"output: T"},
       .attributes = {"alpha: float", "beta: float"},
       .types = {floats},
       .body = R"({ a = Constant <value_float: float = @alpha> ()
                    b = Constant <value_float: float = @beta> ()
                    A = CastLike (a, input)
                    B = CastLike (b, input)
                    scaled = Mul (B, input)
                    bent = Tanh (scaled)
                    output = Mul (A, bent) })"},
  };
}

llvm::ArrayRef<OpSchema> getRetiredSchemas() {
  static const std::vector<OpSchema> retired = [] {
    std::vector<OpSchema> all;
    for (schemas::Declaration &declaration : declareRetiredOps()) {
      declaration.domain = "";
      all.push_back(schemas::buildSchema(declaration));
    }
    return all;
  }();
  return retired;
}

} // namespace lapidary::importer
