#include "compiler/commands/Commands.h"
#include "compiler/commands/ValueFiles.h"
#include "compiler/commands/precision/Inspection.h"
#include "compiler/commands/seed/Seeding.h"
#include "compiler/commands/verify/Report.h"

#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/FormatVariadic.h"

using namespace lapidary;
using namespace lapidary::verify;
using namespace llvm;

namespace {

/// What the command line asks to compare with.
struct Request {
  Tolerance tolerance;
  ValueFiles expected{"output"};
  /// For when there are no such files.
  Build (Builds::*reference)() const = nullptr;
};

} // namespace

/// Narrow arithmetic moves every element, so its error is taken over the whole
/// of a tensor, unless the command line says how to compare elements.
static bool comparesNorms(const Arguments &arguments) {
  return arguments.text(OPT_Precision, "full") != "full" &&
         !arguments.has(OPT_Against) && !arguments.has(OPT_Rtol) &&
         !arguments.has(OPT_Atol);
}

static Expected<Request> readRequest(const Arguments &arguments) {
  Request request;
  if (Error error =
          arguments.amount(OPT_Rtol).moveInto(request.tolerance.relative))
    return error;
  if (Error error =
          arguments.amount(OPT_Atol).moveInto(request.tolerance.absolute))
    return error;
  Expected<StringRef> against =
      arguments.choice(OPT_Against, {"plain", "float64", "x86", "cuda"});
  if (!against)
    return against.takeError();
  request.reference = llvm::StringSwitch<decltype(request.reference)>(*against)
                          .Case("float64", &Builds::float64)
                          .Case("x86", &Builds::x86)
                          .Case("cuda", &Builds::cuda)
                          .Default(&Builds::plain);
  if (!arguments.has(OPT_Data) || arguments.has(OPT_Against))
    return request;
  StringRef folder = arguments.text(OPT_Data);
  if (Error error = request.expected.addFolder(folder))
    return error;
  if (request.expected.empty() && !comparesNorms(arguments))
    return createStringError("'" + folder +
                             "' has no output_N.pb to expect; to take only "
                             "its inputs, add --against plain");
  return request;
}

static Expected<PortValues> runReference(const Builds &builds,
                                         const Build &build) {
  Expected<std::vector<PortValue>> outputs = builds.run(build);
  if (!outputs)
    return outputs.takeError();
  PortValues values;
  for (auto [index, value] : enumerate(*outputs))
    values[index] = std::move(value);
  return values;
}

static Expected<Report> compareOutputs(const LoadedModel &model,
                                       const Request &request,
                                       StringRef folder) {
  Builds builds(model);
  std::optional<Build> reference;
  if (request.expected.empty())
    reference = (builds.*request.reference)();
  Expected<std::vector<PortValue>> actual = builds.runSubject();
  if (!actual)
    return actual.takeError();
  Expected<PortValues> expected =
      reference ? runReference(builds, *reference)
                : request.expected.match(model.outputPorts());
  if (!expected)
    return expected.takeError();
  Expected<ModelGraph> graph = ModelGraph::read(model.options.model);
  if (!graph)
    return graph.takeError();

  Report report{model.options.model.path,
                reference ? reference->name : folder.str()};
  for (auto [i, port, value, id] :
       enumerate(model.outputPorts(), *actual, graph->outputs)) {
    Report::Output &output = report.outputs.emplace_back(&port);
    if (expected->contains(i))
      output.difference = compare(value, expected->at(i),
                                  graph->values[id].format, request.tolerance);
    if (output.differs() && !report.finding)
      report.finding =
          diagnose(builds, *graph,
                   {i, value, expected->at(i), reference, request.tolerance});
  }
  return report;
}

/// Returns whether the outputs agree.
static Expected<bool> compareAndReport(const Arguments &arguments) {
  Expected<Request> request = readRequest(arguments);
  if (!request)
    return request.takeError();
  Expected<LoadedModel> model = loadModel(arguments);
  if (!model)
    return model.takeError();
  if (request->expected.empty())
    if (Error error =
            seed::seedInputs(*model, seed::Filling::Random).takeError())
      return error;
  if (Error error = model->requireInputs())
    return error;

  auto conclude = [&](auto report) -> Expected<bool> {
    if (!report)
      return report.takeError();
    if (arguments.has(OPT_Json))
      outs() << formatv("{0:2}\n", report->toJson());
    else
      report->print(outs());
    return report->agrees();
  };
  if (!comparesNorms(arguments))
    return conclude(compareOutputs(*model, *request, arguments.text(OPT_Data)));
  Expected<PortValues> expected = request->expected.match(model->outputPorts());
  if (!expected)
    return expected.takeError();
  return conclude(precision::Inspection::run(*model, *expected));
}

static Error verifyModel(const Arguments &arguments) {
  Expected<bool> agrees = compareAndReport(arguments);
  if (agrees)
    return *agrees ? Error::success() : make_error<RejectedError>();
  // These have the status of a difference, so a CI gate will look for JSON.
  return handleErrors(
      agrees.takeError(), [&](std::unique_ptr<ErrorInfoBase> info) {
        if (arguments.has(OPT_Json) &&
            (info->isA<RejectedError>() || info->isA<InputError>()))
          outs() << formatv("{0:2}\n", failureToJson(info->message()));
        return Error(std::move(info));
      });
}

const Command lapidary::verifyCommand = {
    .name = "verify",
    .options = ForVerify,
    .usage = "lapidary verify MODEL [--data DIR] [options]",
    .summary = "Compare a model's outputs, and find the node where they part",
    .examples = R"(  lapidary verify model.onnx --data test_data_set_0
  lapidary verify half.onnx --input x=x.npy --against float64
  lapidary verify model.onnx --target cuda --against x86 --json
  lapidary verify model.onnx --precision int8 --calibrate samples --data new

Without expected outputs, an input that is not given gets seeded values.
)",
    .run = verifyModel,
};
