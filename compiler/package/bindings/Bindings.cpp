// Each wrapper but Rust's is a file beside this one, with %%KEY%% where the
// model goes.

#include "compiler/package/bindings/Bindings.h"
#include "compiler/package/Ports.h"
#include "compiler/package/bindings/Names.h"
#include "compiler/package/bindings/RustModule.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <map>

using namespace lapidary;
using namespace llvm;

static const unsigned char cppTemplate[] = {
#embed "lapidary.hpp"
};
static const unsigned char csharpTemplate[] = {
#embed "wrapper.cs"
};
static const unsigned char pascalTemplate[] = {
#embed "wrapper.pas"
};
static const unsigned char pythonTemplate[] = {
#embed "wrapper.py"
};

namespace {

/// What each language calls the type that holds elements.
struct StorageType {
  StringLiteral c, csharp, pascal;
};

/// A port that the typed call has: a tensor that is always there.
struct Parameter {
  size_t index;
  std::string name;
  const Dtype &dtype;
};

} // namespace

static constexpr StorageType storageTypes[] = {
    {"float", "float", "Single"},      {"double", "double", "Double"},
    {"int8_t", "sbyte", "Int8"},       {"uint8_t", "byte", "UInt8"},
    {"int16_t", "short", "Int16"},     {"uint16_t", "ushort", "UInt16"},
    {"int32_t", "int", "Int32"},       {"uint32_t", "uint", "UInt32"},
    {"int64_t", "long", "Int64"},      {"uint64_t", "ulong", "UInt64"},
    {"char *", "string", "UTF8String"}};

static const StorageType &storageOf(const Dtype &dtype) {
  return *std::ranges::find(storageTypes, dtype.cType, &StorageType::c);
}

static std::vector<Parameter> listParameters(StringRef prefix,
                                             ArrayRef<Port> ports) {
  std::vector<Parameter> parameters;
  for (auto [index, port, name] :
       enumerate(ports, nameParameters(prefix, ports)))
    if (port.kind == PortKind::Tensor && !port.isOptional && isRequired(port))
      parameters.push_back({index, name, dtypeOf(port)});
  return parameters;
}

/// What is put in is not searched, so a model's text cannot pose as a key.
static std::string fillIn(ArrayRef<unsigned char> form,
                          const std::map<StringRef, std::string> &values) {
  std::string text;
  bool isKey = false;
  for (StringRef piece : split(toStringRef(form), "%%"))
    text += std::exchange(isKey, !isKey) ? StringRef(values.at(piece)) : piece;
  return text;
}

/// The processor as .NET and Delphi name it.
static std::string nameProcessor(const Triple &triple) {
  return triple.isAArch64() ? "ARM64" : "x64";
}

static SourceFile generateCpp(const CompiledModel &) {
  return {"lapidary.hpp", fillIn(cppTemplate, {})};
}

static SourceFile generatePython(const CompiledModel &model) {
  std::string dtypes;
  for (const Dtype &dtype : allDtypes())
    dtypes += formatv("\n{0} {1} {2} {3}", dtype.code, dtype.bits,
                      dtype.onnxName, dtype.numpyName);
  return {
      model.name + ".py",
      fillIn(pythonTemplate, {{"NAME", model.name},
                              {"PORTS", listPorts(model.signature, "\n#   ")},
                              {"DTYPES", dtypes}})};
}

static std::string writeCsharpRun(const Signature &signature) {
  std::vector<std::string> declarations;
  std::string sets, gets, resets;
  for (auto &[index, name, dtype] : listParameters("in", signature.inputs)) {
    declarations.push_back(
        formatv("Tensor<{0}> {1}", storageOf(dtype).csharp, name));
    sets += formatv("          SetInput({0}, {1});\n", index, name);
    resets += formatv("          ResetInput({0});\n", index);
  }
  for (auto &[index, name, dtype] : listParameters("out", signature.outputs)) {
    StringRef type = storageOf(dtype).csharp;
    declarations.push_back(formatv("out Tensor<{0}> {1}", type, name));
    gets +=
        formatv("          {0} = GetOutput<{1}>({2});\n", name, type, index);
  }
  if (declarations.empty())
    return "";
  return formatv(R"(
    /// <summary>Runs on these inputs, and on any others that are set.</summary>
    public void Run(
        {0}) {{
      lock (handle) {{
        try {{
{1}          Run();
{2}        } finally {{
{3}        }
      }
    }
)",
                 join(declarations, ",\n        "), sets, gets, resets);
}

static SourceFile generateCsharp(const CompiledModel &model) {
  std::string dtypes;
  for (const Dtype &dtype : allDtypes())
    dtypes +=
        formatv("      {{ {0}, new Dtype(\"{1}\", {2}, typeof({3})) },\n",
                dtype.code, dtype.name, dtype.bits, storageOf(dtype).csharp);
  return {model.name + ".cs",
          fillIn(csharpTemplate,
                 {{"NAME", model.name},
                  {"SPACE",
                   convertToCamelFromSnakeCase(model.name + "_model", true)},
                  {"PORTS", listPorts(model.signature, "\n//   ")},
                  {"PROCESSOR", nameProcessor(model.signature.triple)},
                  {"DTYPES", dtypes},
                  {"RUN", writeCsharpRun(model.signature)}})};
}

/// Returns the declaration of the typed call, and its definition.
static std::pair<std::string, std::string>
writePascalRun(const Signature &signature) {
  std::vector<std::string> declarations;
  std::string sets, gets, resets;
  for (auto &[index, name, dtype] : listParameters("in", signature.inputs)) {
    StringRef type = storageOf(dtype).pascal;
    declarations.push_back(formatv("const {0}: T{1}Tensor", name, type));
    if (dtype.code == LAPIDARY_STRING)
      sets += formatv("    SetStringInput({0}, {1});\n", index, name);
    else
      sets += formatv("    SetInput({0}, {1}, {2}.Shape, Pointer({2}.Data),\n"
                      "      Length({2}.Data) * SizeOf({3}));\n",
                      index, dtype.code, name, type);
    resets += formatv("    ResetInput({0});\n", index);
  }
  for (auto &[index, name, dtype] : listParameters("out", signature.outputs)) {
    StringRef type = storageOf(dtype).pascal;
    declarations.push_back(formatv("var {0}: T{1}Tensor", name, type));
    if (dtype.code == LAPIDARY_STRING)
      gets += formatv("    {1} := GetStringOutput({0});\n", index, name);
    else
      gets +=
          formatv("    GetOutput({0}, {1}.Shape);\n"
                  "    SetLength({1}.Data, ByteCount({1}.Shape, {2}) div "
                  "SizeOf({3}));\n"
                  "    CopyOutput({0}, Pointer({1}.Data), Length({1}.Data) * "
                  "SizeOf({3}));\n",
                  index, name, dtype.bits, type);
  }
  if (declarations.empty())
    return {};
  return {
      formatv("    // Runs on these inputs, and on any others that are set.\n"
              "    procedure Run(\n      {0}); overload;\n",
              join(declarations, ";\n      ")),
      formatv("procedure TSession.Run(\n  {0});\nbegin\n  try\n{1}    Run;\n{2}"
              "  finally\n{3}  end;\nend;\n\n",
              join(declarations, ";\n  "), sets, gets, resets)};
}

static SourceFile generatePascal(const CompiledModel &model) {
  std::string tensors;
  for (const StorageType &type : storageTypes)
    tensors +=
        formatv("  T{0}Tensor = record Shape: TTensorShape; Data: TArray<{0}>; "
                "end;\n",
                type.pascal);
  auto [declaration, definition] = writePascalRun(model.signature);
  return {model.name + "_model.pas",
          fillIn(pascalTemplate,
                 {{"NAME", model.name},
                  {"PORTS", listPorts(model.signature, "\n//   ")},
                  {"PROCESSOR", nameProcessor(model.signature.triple)},
                  {"TENSORS", tensors},
                  {"DECLARE_RUN", declaration},
                  {"DEFINE_RUN", definition}})};
}

ArrayRef<Binding> lapidary::allBindings() {
  static constexpr Binding bindings[] = {{"cpp", false, generateCpp},
                                         {"csharp", true, generateCsharp},
                                         {"pascal", true, generatePascal},
                                         {"python", true, generatePython},
                                         {"rust", false, generateRust}};
  return bindings;
}
