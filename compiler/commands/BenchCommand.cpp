#include "compiler/Backends.h"
#include "compiler/Diagnostics.h"
#include "compiler/commands/Commands.h"
#include "compiler/commands/bench/Profile.h"
#include "compiler/commands/bench/Timing.h"
#include "compiler/commands/seed/Seeding.h"
#include "compiler/package/Ports.h"
#include "support/OutputFiles.h"

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Threading.h"

using namespace lapidary;
using namespace lapidary::bench;
using namespace llvm;

static std::string describe(const PortValue &value, const Port &port) {
  if (!value.isPresent)
    return "absent";
  if (port.kind == PortKind::Sequence)
    return formatv("a sequence of length {0}", value.tensors.size());
  return formatv("{0}{1}[{2}]", hasKeys(port) ? "keys and " : "",
                 dtypeOf(port).name,
                 iterator_range(value.tensors.back().shape));
}

/// Many inputs that are alike, such as a decoder's cache, share a line.
static void printInputs(const LoadedModel &model) {
  constexpr size_t mostListed = 3;
  std::map<std::string, std::vector<size_t>> alike;
  for (const auto &[index, value] : model.inputs)
    alike[describe(value, model.inputPorts()[index])].push_back(index);
  for (const auto &[index, value] : model.inputs) {
    const Port &port = model.inputPorts()[index];
    std::string type = describe(value, port), name = printable(port.name);
    if (alike[type].size() <= mostListed)
      outs() << formatv("input '{0}': {1}\n", name, type);
    else if (alike[type].front() == index)
      outs() << formatv("input '{0}' and {1} more: {2}\n", name,
                        alike[type].size() - 1, type);
  }
}

static Error reportLatency(const LoadedModel &model, const seed::Sizes &chosen,
                           int32_t runs) {
  Expected<Session> session = model.createSession();
  if (!session)
    return session.takeError();
  std::vector<int64_t> times;
  if (Error error =
          measure(*session, runs, [&](int64_t time) { times.push_back(time); }))
    return error;

  printInputs(model);
  if (!chosen.empty())
    outs() << "sizes: " << printable(seed::formatSizes(chosen))
           << " (chosen; --dim, --typical and --shape set others)\n";
  outs() << session->describe()
         << formatv("latency: {0} (median of {1} runs; fastest {2}, 90th "
                    "percentile {3})\n",
                    formatTime(percentile(times, 50)), times.size(),
                    formatTime(percentile(times, 0)),
                    formatTime(percentile(times, 90)));
  return Error::success();
}

static Error reportProfile(const LoadedModel &model, const Arguments &arguments,
                           int32_t runs) {
  bool hasTables = arguments.has(OPT_Profile) || arguments.has(OPT_Steps);
  if (!hasTables && !arguments.has(OPT_Trace))
    return Error::success();
  Expected<Profile> profile = Profile::measure(model, runs);
  if (!profile)
    return profile.takeError();
  if (hasTables) {
    profile->findLimits(model.library->signature.weightBytes);
    printSummary(*profile, outs());
  }
  if (arguments.has(OPT_Steps))
    printSteps(*profile, outs());
  if (hasTables && profile->machine)
    profile->machine->print(outs() << "\n");
  if (profile->launches.size() == LAPIDARY_MAX_LAUNCHES)
    outs() << formatv("\nonly the first {0} launches of a run are counted and "
                      "traced\n",
                      profile->launches.size());
  if (!arguments.has(OPT_Trace))
    return Error::success();
  return replaceFile(arguments.text(OPT_Trace), formatTrace(*profile, model));
}

static Error reportLimits(const Arguments &arguments) {
  if (!arguments.words().empty())
    return createStringError("--limits takes no model; --profile shows the "
                             "limits that bear on one");
  if (Error error = arguments.forbid({OPT_Target, OPT_Profile, OPT_Steps,
                                      OPT_Trace, OPT_Runs, OPT_Session},
                                     "a model, and not for --limits"))
    return error;
  Expected<int32_t> threads = arguments.count(OPT_Threads);
  if (!threads)
    return threads.takeError();
  if (*threads == 0)
    *threads = static_cast<int32_t>(
        heavyweight_hardware_concurrency().compute_thread_count());
  // No level is encoded beyond this machine's.
  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  auto description = getHostBackend().describe(
      context,
      {.cpu = arguments.text(OPT_Cpu, "native").str(), .emulateCpu = true});
  if (!description)
    return description.takeError();
  std::vector<Variant> variants = getHostBackend().listVariants(*description);
  Machine machine(variants.back().level, variants, *threads);
  for (Arithmetic arithmetic :
       {Arithmetic::Float32, Arithmetic::Float64, Arithmetic::BFloat16,
        Arithmetic::Int8, Arithmetic::Int16, Arithmetic::Int32})
    machine.getPeak(arithmetic);
  for (int64_t bytes = Machine::mostBytes; bytes >= 16 << 10; bytes /= 4)
    machine.getBandwidth(bytes);
  machine.print(outs());
  return Error::success();
}

static Error runBench(const Arguments &arguments) {
  if (arguments.has(OPT_Limits))
    return reportLimits(arguments);
  Expected<int32_t> runs = arguments.count(OPT_Runs);
  if (!runs)
    return runs.takeError();
  if (arguments.has(OPT_Trace) &&
      is_contained({"", "-"}, arguments.text(OPT_Trace)))
    return Arguments::invalid(OPT_Trace, arguments.text(OPT_Trace),
                              "a file's path");
  Expected<LoadedModel> model = loadModel(arguments);
  if (!model)
    return model.takeError();
  // Ones leave nothing masked, and take a decoder's branch that has a cache.
  Expected<seed::Sizes> chosen = seed::seedInputs(*model, seed::Filling::Ones);
  if (!chosen)
    return chosen.takeError();
  if (Error error = reportLatency(*model, *chosen, *runs))
    return error;
  return reportProfile(*model, arguments, *runs);
}

const Command lapidary::benchCommand = {
    .name = "bench",
    .options = ForBench,
    .usage = "lapidary bench MODEL [options]",
    .summary = "Measure a model's latency, and where the time goes",
    .examples = R"(  lapidary bench resnet50.onnx --threads 1 --profile
  lapidary bench minilm.onnx --inputs sentence --trace minilm.json
  lapidary bench resnet50.onnx --target cuda --session device=1

An input that is not given gets seeded values, and typical or least sizes.
)",
    .run = runBench,
};
