#include "compiler/Diagnostics.h"
#include "compiler/commands/Commands.h"
#include "compiler/commands/Compilation.h"
#include "compiler/commands/StateSuggestions.h"
#include "compiler/commands/precision/Request.h"
#include "compiler/package/Needs.h"
#include "compiler/package/Ports.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

using namespace lapidary;
using namespace llvm;

static std::string formatBytes(int64_t bytes) {
  if (bytes < 1000)
    return formatv("{0} bytes", bytes);
  if (bytes < 1000000)
    return formatv("{0:f1} kB", static_cast<double>(bytes) / 1e3);
  return formatv("{0:f1} MB", static_cast<double>(bytes) / 1e6);
}

static void printPorts(StringRef noun, ArrayRef<Port> ports) {
  for (auto [index, port] : enumerate(ports))
    outs() << formatv("  {0} {1} '{2}': {3}{4}\n", noun, index,
                      printable(port.name), printable(formatType(port)),
                      isRequired(port) ? "" : ", optional");
}

/// A value may be a whole vocabulary, so only a short one is shown.
static void printMetadata(const ModelMetadata &metadata) {
  constexpr int64_t longest = 80;
  if (!metadata.producerName.empty())
    outs() << "  producer: " << printable(metadata.producerName)
           << (metadata.producerVersion.empty() ? "" : " ")
           << printable(metadata.producerVersion) << "\n";
  if (metadata.version)
    outs() << "  version: " << *metadata.version << "\n";
  for (const auto &[key, value] : metadata.properties)
    outs() << formatv("  metadata '{0}': {1}\n", printable(key),
                      std::ssize(value) <= longest
                          ? "'" + printable(value) + "'"
                          : formatBytes(std::ssize(value)));
}

static void printPlacement(const Signature &signature) {
  outs() << "  cuBLASLt: "
         << (signature.requirements.device->librarySteps == 0
                 ? "never loaded"
                 : formatv("may compute {0} of the steps",
                           signature.requirements.device->librarySteps)
                       .str())
         << "\n  on the host:"
         << (signature.hostNodes.empty() ? " no node" : "") << "\n";
  for (const HostNode &node : signature.hostNodes)
    outs() << formatv("    '{0}'{1}\n", printable(node.name),
                      node.waits ? ", which waits for the device" : "");
}

static void printNeeds(const Needs &needs) {
  std::vector<std::string> items = {needs.system, needs.cpu};
  if (needs.device)
    items.push_back(formatv("a driver for CUDA {0}, {1}", needs.device->driver,
                            needs.device->gpu));
  append_range(items, needs.files);
  for (const std::string &symbol : needs.symbols)
    items.push_back(symbol + "()");
  outs() << "  needs: " << join(items, ", ") << "\n";
}

static void printStateSuggestions(const Signature &signature) {
  std::vector<std::string> values = suggestState(signature);
  if (values.empty())
    return;
  outs() << "  by their names, a session could keep some as state, with:\n   ";
  for (const std::string &value : values)
    outs() << " --state " << printable(Arguments::quote(value));
  outs() << "\n";
}

static void printSignature(const CompileOptions &options,
                           const Signature &signature) {
  outs() << options.model.path << ": ok\n";
  printPorts("input", signature.inputs);
  printPorts("output", signature.outputs);
  for (auto [index, state] : enumerate(signature.states))
    outs() << formatv("  state {0} '{1}', from '{2}': {3}\n", index,
                      printable(state.input.name), printable(state.output.name),
                      printable(formatState(state)));
  printMetadata(signature.metadata);
  outs() << "  weights: " << formatBytes(signature.weightBytes) << "\n  arena: "
         << (signature.arenaBytes ? formatBytes(*signature.arenaBytes)
                                  : "depends on the inputs")
         << "\n  target: " << options.target.name << "\n";
  if (signature.requirements.device)
    printPlacement(signature);
  printNeeds(listNeeds(options, signature));
  printStateSuggestions(signature);
}

static json::Value toJson(const Dimension &dimension) {
  if (dimension.size >= 0)
    return dimension.size;
  return dimension.name.empty() ? nullptr : toJsonString(dimension.name);
}

static json::Object toJson(const Port &port) {
  json::Array shape;
  for (const Dimension &dimension : port.shape)
    shape.push_back(toJson(dimension));
  json::Object result{
      {"name", toJsonString(port.name)},
      {"dtype", dtypeOf(port).name},
      {"shape", port.hasRank ? json::Value(std::move(shape)) : nullptr}};
  if (hasKeys(port)) {
    result["kind"] = isSequence(port) ? "map_sequence" : "map";
    result["key_dtype"] = findDtype(port.keyDtype)->name;
  } else if (isSequence(port)) {
    result["kind"] = "sequence";
  }
  if (port.isOptional)
    result["may_be_absent"] = true;
  return result;
}

static json::Object toJson(const State &state) {
  json::Object result = toJson(state.input);
  result["output"] = toJsonString(state.output.name);
  result["growing_axis"] = state.grows ? json::Value(state.outerAxis) : nullptr;
  return result;
}

/// The properties are a list, since keys that are no UTF-8 could become equal.
static json::Object toJson(const ModelMetadata &metadata) {
  json::Array properties;
  for (const auto &[key, value] : metadata.properties)
    properties.push_back(json::Object{{"key", toJsonString(key)},
                                      {"value", toJsonString(value)}});
  return json::Object{
      {"producer_name", toJsonString(metadata.producerName)},
      {"producer_version", toJsonString(metadata.producerVersion)},
      {"graph_name", toJsonString(metadata.graphName)},
      {"domain", toJsonString(metadata.domain)},
      {"description", toJsonString(metadata.description)},
      {"graph_description", toJsonString(metadata.graphDescription)},
      {"version", metadata.version},
      {"properties", std::move(properties)}};
}

static json::Object toJson(const Signature &signature) {
  json::Array inputs, outputs, states, suggestions;
  for (const Port &port : signature.inputs) {
    json::Object input = toJson(port);
    input["required"] = isRequired(port);
    inputs.push_back(std::move(input));
  }
  for (const Port &port : signature.outputs)
    outputs.push_back(toJson(port));
  for (const State &state : signature.states)
    states.push_back(toJson(state));
  for (const std::string &value : suggestState(signature))
    suggestions.push_back(toJsonString(value));
  return json::Object{{"inputs", std::move(inputs)},
                      {"outputs", std::move(outputs)},
                      {"states", std::move(states)},
                      {"suggested_state", std::move(suggestions)},
                      {"metadata", toJson(signature.metadata)},
                      {"weight_bytes", signature.weightBytes},
                      {"arena_bytes", signature.arenaBytes}};
}

static json::Object toJson(const Needs &needs) {
  json::Array libraries;
  for (const Needs::Library &library : needs.libraries)
    libraries.push_back(json::Object{{"names", library.names},
                                     {"required", library.isRequired}});
  json::Object result{{"system", needs.system},
                      {"cpu", needs.cpu},
                      {"libraries", std::move(libraries)},
                      {"files", needs.files},
                      {"symbols", needs.symbols}};
  if (needs.device) {
    result["cuda"] = needs.device->driver;
    result["gpu"] = needs.device->gpu;
  }
  return result;
}

static void addPlacement(const Signature &signature, json::Object &result) {
  json::Array nodes;
  for (const HostNode &node : signature.hostNodes)
    nodes.push_back(
        json::Object{{"name", toJsonString(node.name)}, {"waits", node.waits}});
  result["host_nodes"] = std::move(nodes);
  result["cublas_steps"] = signature.requirements.device->librarySteps;
}

static Error check(const Arguments &arguments) {
  Expected<CompileOptions> options = readCompileOptions(arguments);
  if (!options)
    return options.takeError();
  // No sample is run, since that takes code.
  Expected<precision::Request> request = precision::Request::read(arguments);
  if (!request)
    return request.takeError();
  options->pipeline.precision.usual = request->usual;
  StringRef path = options->model.path;
  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  DiagnosticReport report(context, path);
  Expected<Signature> signature = checkModel(context, *options);

  bool accepted = static_cast<bool>(signature);
  if (arguments.has(OPT_Json) &&
      (accepted || signature.errorIsA<RejectedError>())) {
    json::Object result = accepted ? toJson(*signature) : json::Object();
    if (accepted) {
      result["target"] = options->target.name;
      result["os"] =
          options->target.system == System::Linux ? "linux" : "windows";
      result["needs"] = toJson(listNeeds(*options, *signature));
    }
    if (accepted && signature->requirements.device)
      addPlacement(*signature, result);
    // Keys may be added under one format, but none removed or changed.
    result["format"] = 1;
    result["model"] = toJsonString(path);
    result["ok"] = accepted;
    result["diagnostics"] = report.toJson();
    outs() << formatv("{0:2}\n", json::Value(std::move(result)));
  } else {
    report.print(errs());
    if (accepted)
      printSignature(*options, *signature);
  }
  return signature.takeError();
}

const Command lapidary::checkCommand = {
    .name = "check",
    .options = ForCheck,
    .usage = "lapidary check MODEL [options]",
    .summary =
        "List a model's inputs, outputs and sizes, or why it is rejected",
    .examples = R"(  lapidary check yolo.onnx
  lapidary check bert.onnx --dim batch=1 --dim sequence=128 --json
  lapidary check bert.onnx --target cuda
)",
    .run = check,
};
