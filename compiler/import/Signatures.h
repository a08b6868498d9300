#ifndef LAPIDARY_COMPILER_IMPORT_SIGNATURES_H
#define LAPIDARY_COMPILER_IMPORT_SIGNATURES_H

#include "onnx/defs/schema.h"
#include "llvm/Support/JSON.h"

namespace lapidary {

/// Gives the keys `inputs`, `outputs` and `attributes` of an operator's form in
/// `lapidary ops --json`.
llvm::json::Object describeSignature(const ::onnx::OpSchema &schema);

} // namespace lapidary

#endif // LAPIDARY_COMPILER_IMPORT_SIGNATURES_H
