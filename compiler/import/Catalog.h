#ifndef LAPIDARY_COMPILER_IMPORT_CATALOG_H
#define LAPIDARY_COMPILER_IMPORT_CATALOG_H

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/JSON.h"

#include <string>
#include <vector>

namespace lapidary {

/// Inputs and outputs of an operator that take their type from one list.
struct TypeParameter {
  std::vector<std::string> values;
  /// Those that compile, as `onnx::describeType` names them.
  std::vector<std::string> types;
};

/// An operator as it is in a run of opsets.
struct OperatorForm {
  int64_t firstOpset = 0;
  int64_t lastOpset = 0;
  /// The op whose lowering serves it, such as "onnx.Resize" for Upsample. It is
  /// empty if the operator is expanded through its body, or does not compile.
  std::string loweredAs;
  bool compiles = false;
  std::vector<TypeParameter> parameters;
  /// The inputs, outputs and attributes, as `lapidary ops --json` has them.
  llvm::json::Object signature;
};

struct Operator {
  enum class Origin : uint8_t { Standard, Retired, OnnxRuntime };

  std::string domain;
  std::string name;
  /// The name that `--extern-op` takes.
  std::string qualifiedName;
  Origin origin = Origin::Standard;
  /// From the oldest to the newest.
  std::vector<OperatorForm> forms;
  /// The operator that has replaced it, if any.
  std::string successor;
  /// Why it does not compile and what to do instead, if that is so.
  std::string limitation;
};

/// Lists the operators that have a schema, by domain and name, with what the
/// importer makes of each. A body counts only for the types with which a trial
/// shows that it imports.
std::vector<Operator>
listOperators(llvm::function_ref<bool(llvm::StringRef)> hasLowering);

} // namespace lapidary

#endif // LAPIDARY_COMPILER_IMPORT_CATALOG_H
