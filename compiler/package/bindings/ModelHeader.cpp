#include "compiler/package/bindings/ModelHeader.h"
#include "compiler/package/Ports.h"
#include "compiler/package/bindings/Names.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MathExtras.h"

using namespace lapidary;
using namespace llvm;

static int64_t staticBytes(const Port &port) {
  uint64_t count = 1;
  for (const Dimension &dimension : port.shape)
    count = SaturatingMultiply<uint64_t>(count, dimension.size);
  return dtypeOf(port).bytesOf(
      static_cast<int64_t>(std::min<uint64_t>(count, INT64_MAX)));
}

static void writeTypedRun(raw_ostream &os, StringRef name,
                          ArrayRef<Port> inputs, ArrayRef<Port> outputs) {
  std::vector<std::string> inputNames = nameParameters("in", inputs);
  std::vector<std::string> outputNames = nameParameters("out", outputs);

  os << "/// Sets the required inputs, runs, and writes the outputs to the "
        "given\n"
        "/// arrays. Returns 0, or a code with a message in "
        "lapidary_last_error().\n"
     << "static inline int32_t " << name
     << "_run(\n    lapidary_session *session";
  for (auto [port, parameter] : zip_equal(inputs, inputNames))
    os << formatv(",\n    const {0} *{1}", dtypeOf(port).cType, parameter);
  for (auto [port, parameter] : zip_equal(outputs, outputNames))
    os << formatv(",\n    {0} *{1}", dtypeOf(port).cType, parameter);
  os << ") {\n";

  for (auto [index, port] : enumerate(inputs)) {
    if (port.shape.empty())
      continue;
    os << "  static const int64_t shape" << index << "[] = {";
    interleaveComma(port.shape, os,
                    [&](const Dimension &dimension) { os << dimension.size; });
    os << "};\n";
  }

  os << "  int32_t status = LAPIDARY_OK;\n";
  auto call = [&](const auto &text) {
    os << "  if (status == LAPIDARY_OK)\n    status = " << text << ";\n";
  };
  for (auto [index, port] : enumerate(inputs))
    call(formatv(
        "lapidary_set_input(session, {0}, LAPIDARY_{1}, {2}, {3}, {4}, {5})",
        index, dtypeOf(port).name.upper(),
        port.shape.empty() ? "NULL" : "shape" + utostr(index),
        port.shape.size(), inputNames[index], staticBytes(port)));
  for (auto [index, port] : enumerate(outputs))
    call(formatv("lapidary_set_output(session, {0}, {1}, {2})", index,
                 outputNames[index], staticBytes(port)));
  call("lapidary_run(session)");
  for (size_t index = 0; index < outputs.size(); ++index)
    os << formatv("  lapidary_set_output(session, {0}, NULL, 0);\n", index);
  os << "  return status;\n}\n\n";
}

void lapidary::writeModelHeader(raw_ostream &os, const CompiledModel &model) {
  StringRef name = model.name;
  const Signature &signature = model.signature;
  os << formatv(R"(// The model {0}. Lapidary generated this file.

#ifndef LAPIDARY_MODEL_{0}_H
#define LAPIDARY_MODEL_{0}_H

#include "lapidary.h"

#ifdef __cplusplus
extern "C" {{
#endif

/// The model, for lapidary_session_create().
///
)",
                name);
  os << "///   " << listPorts(signature, "\n///   ") << '\n';
  if (!signature.states.empty())
    os << "///\n/// A session keeps the states from run to run, until "
          "lapidary_reset_state().\n";
  os << "const lapidary_model *" << name << "_model(void);\n\n";

  if (!model.externs.empty())
    os << "/// The application defines these, for the nodes that --extern-op "
          "has\n"
          "/// bound. lapidary.h has the functions that they call.\n";
  for (const std::string &symbol : model.externs)
    os << "int32_t " << symbol << "(lapidary_call *call);\n";
  if (!model.externs.empty())
    os << '\n';

  ArrayRef<Port> required = ArrayRef(signature.inputs).take_while(isRequired);
  if (all_of(required, isStaticArray) &&
      all_of(signature.outputs, isStaticArray))
    writeTypedRun(os, name, required, signature.outputs);

  os << "#ifdef __cplusplus\n}\n#endif\n\n#endif\n";
}
