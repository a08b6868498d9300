// A model's names may hold any bytes. They reach the header only escaped, in
// comments, or reduced to letters and digits behind a prefix that no keyword
// has.

#include "compiler/package/ModelHeader.h"
#include "compiler/package/Ports.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MathExtras.h"

using namespace lapidary;
using namespace llvm;

static std::string toIdentifierCharacters(StringRef text) {
  std::string result(text);
  std::ranges::replace_if(result, std::not_fn(isAlnum), '_');
  return result;
}

std::string lapidary::toLibraryName(StringRef text) {
  // NAME.h must not hide lapidary.h, or a header that it includes.
  static constexpr StringRef taken[] = {"lapidary", "features", "stddef",
                                        "stdint"};
  std::string name = toIdentifierCharacters(text);
  if (name.empty() || isDigit(name.front()) ||
      is_contained(taken, StringRef(name).lower()))
    return "model_" + name;
  return name;
}

/// Escapes what could end a comment or continue it, as such or as a trigraph.
static std::string toCommentText(StringRef text) {
  std::string result;
  for (char c : text) {
    bool startsTrigraph = c == '?' && StringRef(result).ends_with("?");
    if (isPrint(c) && c != '\\' && c != '*' && !startsTrigraph)
      result += c;
    else
      result += "\\x" + toHex(StringRef(&c, 1));
  }
  return result;
}

static void listPorts(raw_ostream &os, StringRef noun, ArrayRef<Port> ports) {
  for (auto [index, port] : enumerate(ports))
    os << formatv("///   {0} {1} \"{2}\": {3}{4}\n", noun, index,
                  toCommentText(port.name), toCommentText(formatType(port)),
                  isRequired(port) ? "" : ", optional");
}

/// Gives each port a distinct parameter name that starts with `prefix`.
static std::vector<std::string> nameParameters(StringRef prefix,
                                               ArrayRef<Port> ports) {
  std::vector<std::string> names;
  StringSet<> used;
  for (const Port &port : ports) {
    // C++ reserves names with two underscores in a row.
    std::string letters = toIdentifierCharacters(port.name);
    SmallVector<StringRef> words = {prefix};
    SplitString(letters, words, "_");
    std::string base = join(words, "_"), name = base;
    for (int suffix = 2; !used.insert(name).second; ++suffix)
      name = formatv("{0}_{1}", base, suffix);
    names.push_back(std::move(name));
  }
  return names;
}

static int64_t staticBytes(const Port &port) {
  uint64_t bytes = dtypeOf(port).bytes;
  for (const Dimension &dimension : port.shape)
    bytes = SaturatingMultiply<uint64_t>(bytes, dimension.size);
  return static_cast<int64_t>(bytes);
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

void lapidary::writeModelHeader(raw_ostream &os, StringRef name,
                                const Signature &signature) {
  os << formatv(R"(// The model in lib{0}. Lapidary generated this file.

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
  listPorts(os, "input", signature.inputs);
  listPorts(os, "output", signature.outputs);
  os << "const lapidary_model *" << name << "_model(void);\n\n";

  ArrayRef<Port> required = ArrayRef(signature.inputs).take_while(isRequired);
  if (all_of(required, hasStaticShape) &&
      all_of(signature.outputs, hasStaticShape))
    writeTypedRun(os, name, required, signature.outputs);

  os << "#ifdef __cplusplus\n}\n#endif\n\n#endif\n";
}
