#include "compiler/commands/precision/Narrowing.h"

#include "compiler/Diagnostics.h"
#include "compiler/commands/ProgressLine.h"
#include "compiler/commands/precision/Errors.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"

namespace lapidary::precision {

using llvm::Error;
using llvm::Expected;
using llvm::formatv;
namespace json = llvm::json;

/// Opens each sample, so that one that is damaged shows before any compile.
static Error noteSources(ArrayRef<Sample> samples, Narrowing &narrowing) {
  auto noteFolder = [&](const std::string &path) {
    if (llvm::sys::fs::is_directory(path) &&
        !llvm::is_contained(narrowing.folders, path))
      narrowing.folders.push_back(path);
  };
  noteFolder(narrowing.request.samples);
  for (const Sample &sample : samples) {
    Expected<ValueFiles> files = sample.open();
    if (!files)
      return files.takeError();
    llvm::append_range(narrowing.files, files->getPaths());
    noteFolder(sample.path);
  }
  return Error::success();
}

static Error runSamples(Narrowing &narrowing, CompileOptions options) {
  const Request &request = narrowing.request;
  auto samples =
      findSamples(request.samples, request.isAuto ? fewestSamples : 1);
  if (!samples)
    return samples.takeError();
  if (Error error = noteSources(*samples, narrowing))
    return error;
  ProgressLine progress;
  if (!options.progress)
    options.progress = std::bind_front(&ProgressLine::update, &progress);
  if (!options.model.states.empty()) {
    Expected<TrialBuild> build = TrialBuild::load(options, {});
    if (!build)
      return build.takeError();
    if (Error error = build->chainStates(*samples))
      return error;
  }
  if (request.isAuto)
    return choose(options, *samples,
                  request.tolerance.value_or(defaultTolerance))
        .moveInto(narrowing.choice);
  Expected<Survey> survey = Survey::take(options, *samples, {});
  if (!survey)
    return survey.takeError();
  narrowing.choice.plan = std::move(survey->plan);
  return Error::success();
}

Expected<std::shared_ptr<Narrowing>>
Narrowing::prepare(const Request &request, CompileOptions &options) {
  auto narrowing = std::make_shared<Narrowing>(request);
  if (!request.samples.empty())
    if (Error error = runSamples(*narrowing, options))
      return error;
  auto keys = std::make_shared<llvm::StringSet<>>();
  options.pipeline.precision = {
      request.usual,
      [narrowing](Operation *function) {
        if (!narrowing->request.samples.empty())
          narrowing->choice.plan.apply(function);
      },
      [narrowing, keys](const Layer &layer, Precision precision,
                        const Grid &grid) {
        if (LayerName name(layer); keys->insert(name.key).second)
          narrowing->layers.push_back({name, precision, grid});
      }};
  return narrowing;
}

static bool scalesInRun(const Narrowing::Entry &layer) {
  return layer.precision == Precision::Int8 && layer.grid.step.empty();
}

std::string describe(const Narrowing::Entry &layer) {
  return getName(layer.precision).str() +
         (scalesInRun(layer) ? ", scaled in each run" : "");
}

void Narrowing::print(llvm::raw_ostream &os) const {
  double tolerance = request.tolerance.value_or(defaultTolerance);
  if (choice.plan.precisions.empty()) {
    if (choice.hasOptions)
      os << "Nothing narrower keeps the outputs within "
         << formatError(tolerance);
    else if (!choice.hasLayers)
      os << "The samples give no product of floats anything but zeros to "
            "multiply";
    else
      os << "Nothing narrower would make this model faster on this target";
    os << ", so the library has full precision.\n";
    return;
  }
  std::map<Precision, int> counts;
  os << formatv("{0,-26}{1}\n", "precision", "layer");
  for (const Entry &layer : layers) {
    os << formatv("{0,-26}{1}: {2}\n", describe(layer),
                  printable(layer.name.op), printable(layer.name.nodes));
    ++counts[layer.precision];
  }
  os << formatv("\nLargest error in a sample, against full precision; the "
                "tolerance is {0}:\n{1,14}{2,14}  output\n",
                formatError(tolerance), formatv("{0} fitted", choice.fitted),
                formatv("{0} held back", choice.heldBack));
  for (const Choice::Output &output : choice.outputs)
    os << formatv("{0,14}{1,14}  {2}\n", formatError(output.fitted),
                  formatError(output.heldBack), printable(output.name));
  SmallVector<std::string> parts;
  for (auto [precision, count] : llvm::reverse(counts))
    parts.push_back(formatv("{0} {1}", count, getName(precision)));
  os << "\nChecked on: " << llvm::join(choice.variants, ", ")
     << "\nLayers: " << llvm::join(parts, ", ")
     << formatv("\nExpected gain: {0:f2}x in the layers' time\n", choice.gain);
}

json::Value Narrowing::toJson() const {
  json::Array entries;
  for (const Entry &layer : layers)
    entries.push_back(json::Object{{"name", json::fixUTF8(layer.name.nodes)},
                                   {"op", json::fixUTF8(layer.name.op)},
                                   {"precision", getName(layer.precision)},
                                   {"scaled_in_run", scalesInRun(layer)}});
  json::Object result{{"format", 1},
                      {"precision", request.getName()},
                      {"layers", std::move(entries)}};
  if (!request.isAuto)
    return result;
  json::Array outputs;
  for (const Choice::Output &output : choice.outputs)
    outputs.push_back(
        json::Object{{"name", json::fixUTF8(output.name)},
                     {"error", std::max(output.fitted, output.heldBack)},
                     {"held_back_error", output.heldBack}});
  result["tolerance"] = request.tolerance.value_or(defaultTolerance);
  result["samples"] =
      json::Object{{"fitted", choice.fitted}, {"held_back", choice.heldBack}};
  result["checked_on"] = choice.variants;
  result["outputs"] = std::move(outputs);
  result["expected_gain"] = choice.gain;
  return result;
}

} // namespace lapidary::precision
