#ifndef LAPIDARY_DIALECTS_ONNX_SCHEMAS_DECLARATION_H
#define LAPIDARY_DIALECTS_ONNX_SCHEMAS_DECLARATION_H

#include <string_view>
#include <vector>

namespace lapidary::schemas {

inline constexpr std::string_view microsoftDomain = "com.microsoft";

/// The opset of the default domain that bodies are written in.
inline constexpr int bodyOpset = 27;

/// The schema of an operator that libonnx does not know, in few words. It holds
/// for every opset of its domain.
struct Declaration {
  std::string_view name;
  /// "" for an operator that models hold in the default domain.
  std::string_view domain = microsoftDomain;

  /// Each is "name: type", where the type is one of `types` or else an element
  /// type. "name?" is optional, and "name*" is variadic, with tensors that need
  /// not have the same type.
  std::vector<std::string_view> inputs;
  std::vector<std::string_view> outputs;

  /// "heads: int" is required, "scale?: float" is optional, and "axis: int = 1"
  /// has a default. Kinds and values are spelled as in ONNX's text format.
  std::vector<std::string_view> attributes;

  /// Each is like "T: float, double, int8", in ONNX's spelling. An output has
  /// the type of the inputs that share its parameter, or else the first listed.
  std::vector<std::string_view> types;
  /// Whether it has the first input's type in place of the first listed.
  bool defaultsToFirstInput = false;

  /// If given, nodes in ONNX's text format that compute the outputs, so that
  /// the operator needs no lowering: "{ Y = Mul(X, X) }".
  std::string_view body;
};

// ONNX Runtime's own operators, one family to a file.
std::vector<Declaration> declareQuantizedOps();
std::vector<Declaration> declareTextOps();
std::vector<Declaration> declareTransformerOps();

} // namespace lapidary::schemas

#endif // LAPIDARY_DIALECTS_ONNX_SCHEMAS_DECLARATION_H
