#include "compiler/commands/precision/Inspection.h"

#include "compiler/Diagnostics.h"
#include "compiler/commands/precision/Errors.h"
#include "compiler/commands/precision/Tap.h"

#include "llvm/Support/FormatVariadic.h"

#include <cmath>
#include <deque>

namespace lapidary::precision {

using llvm::Error;
using llvm::Expected;
using llvm::formatv;
namespace json = llvm::json;

namespace {

/// Follows one layer through a run of the full build, and then the narrow one.
struct Follower {
  explicit Follower(const Narrowing::Entry &layer) : layer(layer) {}

  void watchFull(const Layer &copy);
  void watchNarrow(const Layer &copy) { watchResult(copy, onNarrow); }
  static void watchResult(const Layer &copy, Tap &tap);

  const Narrowing::Entry &layer;
  /// One for each time that the layer ran.
  std::deque<std::vector<float>> results;
  bool hasRun = false;
  RelativeError error;
  int64_t inputs = 0, saturated = 0;

  Tap onInput{[this](const lapidary_operand *x, const lapidary_operand *) {
    for (auto [i, value] : llvm::enumerate(getElements<float>(*x)))
      saturated += layer.grid.saturates(value, i % layer.grid.step.size());
    inputs += std::ssize(getElements<float>(*x));
  }};
  Tap onFull{[this](const lapidary_operand *y, const lapidary_operand *) {
    results.push_back(getElements<float>(*y));
  }};
  Tap onNarrow{[this](const lapidary_operand *y, const lapidary_operand *) {
    ArrayRef<float> actual = getElements<float>(*y);
    hasRun = true;
    if (results.empty() || results.front().size() != actual.size())
      return error.addMismatch();
    for (auto [ours, theirs] : llvm::zip_equal(actual, results.front()))
      error.add(ours, theirs);
    results.pop_front();
  }};
};

} // namespace

void Follower::watchResult(const Layer &copy, Tap &tap) {
  TensorBuilder b(copy.map);
  b.setInsertionPointAfter(copy.map);
  tap.call(b, copyAsFloats(b, copy.map));
}

void Follower::watchFull(const Layer &copy) {
  watchResult(copy, onFull);
  TensorBuilder b(copy.map);
  if (layer.grid.step.empty())
    return;
  copy.isolateInput(/*hasChannels=*/true);
  onInput.call(b, copyAsFloats(b, copy.input.getSource()));
}

static Expected<Outputs> runOnce(const LoadedModel &model,
                                 const ModelLibrary &library) {
  // Both builds must draw the same random numbers.
  Expected<Session> session =
      Session::create(library, model.inputs, "seed=0;" + model.sessionOptions);
  if (!session)
    return session.takeError();
  if (Error error = session->run())
    return error;
  return session->copyOutputs();
}

/// Runs a build of `model` with `precision`, in which `watch` has been shown
/// each layer.
static Expected<Outputs> runWatched(const LoadedModel &model,
                                    PrecisionOptions precision,
                                    std::map<std::string, Follower> &followers,
                                    void (Follower::*watch)(const Layer &)) {
  CompileOptions options = model.options;
  options.dumpDirectory.clear();
  options.pipeline.precision = {
      precision.usual, [&](Operation *function) {
        if (precision.prepare)
          precision.prepare(function);
        for (const Layer &layer : findLayers(function))
          std::invoke(watch, followers.at(LayerName(layer).key), layer);
      }};
  auto library = ModelLibrary::load(options, llvm::nulls());
  if (!library)
    return library.takeError();
  (*library)->exposeStates();
  return runOnce(model, **library);
}

/// Each is several times what is usual for its precision. `auto` has kept its
/// own tolerance on its samples, and other inputs may come a little beyond
/// that.
static double getTolerance(const Request &request) {
  if (request.isAuto)
    return 1.5 * request.tolerance.value_or(defaultTolerance);
  return request.tolerance.value_or(request.usual == Precision::Bf16   ? 0.05
                                    : request.usual == Precision::Int8 ? 0.2
                                                                       : 0.5);
}

Expected<Inspection> Inspection::run(const LoadedModel &model,
                                     const PortValues &expected) {
  const Narrowing &narrowing = *model.narrowing;
  std::map<std::string, Follower> followers;
  for (const Narrowing::Entry &layer : narrowing.layers)
    followers.try_emplace(layer.name.key, layer);
  Outputs full, actual;
  if (Error error = runOnce(model, *model.library).moveInto(actual))
    return error;
  if (Error error =
          runWatched(model, {}, followers, &Follower::watchFull).moveInto(full))
    return error;
  if (Error error = runWatched(model, model.options.pipeline.precision,
                               followers, &Follower::watchNarrow)
                        .takeError())
    return error;

  Inspection inspection{&model, getTolerance(narrowing.request)};
  for (const Narrowing::Entry &layer : narrowing.layers)
    if (const Follower &found = followers.at(layer.name.key); found.hasRun)
      inspection.layers.push_back(
          {&layer, found.error.get(), found.inputs, found.saturated});
  for (auto [i, value] : llvm::enumerate(actual)) {
    RelativeError error;
    error.add(value, expected.contains(i) ? expected.at(i) : full[i]);
    inspection.outputErrors.push_back(error.get());
  }
  return inspection;
}

bool Inspection::agrees() const {
  return llvm::all_of(outputErrors,
                      [&](double error) { return error <= tolerance; });
}

void Inspection::print(llvm::raw_ostream &os) const {
  os << formatv("{0,10}{1,24}  {2,-26}layer\n", "error", "inputs that saturate",
                "precision");
  for (const auto &[layer, error, inputs, saturated] : layers)
    os << formatv(
        "{0,10}{1,24}  {2,-26}{3}: {4}\n", formatError(error),
        saturated == 0 ? "" : formatv("{0} of {1}", saturated, inputs).str(),
        describe(*layer), printable(layer->name.op),
        printable(layer->name.nodes));
  os << formatv("\n{0,10}  output\n", "error");
  for (auto [port, error] : llvm::zip_equal(model->outputPorts(), outputErrors))
    os << formatv("{0,10}  {1}\n", formatError(error), printable(port.name));
  os << formatv("\nWith --precision {0}, {1} {2}.\n",
                model->narrowing->request.getName(),
                agrees() ? "each output is within" : "an output is beyond",
                formatError(tolerance));
}

/// JSON has no infinity.
static json::Value toNumber(double error) {
  return std::isfinite(error) ? json::Value(error) : nullptr;
}

json::Value Inspection::toJson() const {
  json::Array entries, outputs;
  for (const auto &[layer, error, inputs, saturated] : layers)
    entries.push_back(json::Object{{"name", json::fixUTF8(layer->name.nodes)},
                                   {"op", json::fixUTF8(layer->name.op)},
                                   {"precision", getName(layer->precision)},
                                   {"error", toNumber(error)},
                                   {"saturated", saturated}});
  for (auto [port, error] : llvm::zip_equal(model->outputPorts(), outputErrors))
    outputs.push_back(json::Object{{"name", json::fixUTF8(port.name)},
                                   {"error", toNumber(error)},
                                   {"ok", error <= tolerance}});
  return json::Object{{"format", 1},
                      {"ok", agrees()},
                      {"precision", model->narrowing->request.getName()},
                      {"tolerance", tolerance},
                      {"layers", std::move(entries)},
                      {"outputs", std::move(outputs)}};
}

} // namespace lapidary::precision
