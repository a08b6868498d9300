#include "compiler/Diagnostics.h"
#include "compiler/commands/Commands.h"
#include "compiler/commands/LoadedModel.h"
#include "compiler/package/Ports.h"

#include "llvm/Support/FormatVariadic.h"

#include <chrono>

using namespace lapidary;
using namespace llvm;
using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

/// Long enough to fault in the weights and to start the threads.
static constexpr auto warmUpTime = 100ms;
static constexpr auto measuringTime = 1s;
static constexpr int32_t fewestRuns = 5;
static constexpr int32_t mostRuns = 100000;

static std::string formatTime(int64_t nanoseconds) {
  if (nanoseconds < 1000000)
    return formatv("{0:f2} us", static_cast<double>(nanoseconds) / 1e3);
  return formatv("{0:f2} ms", static_cast<double>(nanoseconds) / 1e6);
}

static double ratio(int64_t amount, int64_t whole) {
  return whole == 0 ? 0
                    : static_cast<double>(amount) / static_cast<double>(whole);
}

static int64_t percentile(std::vector<int64_t> &samples, size_t percent) {
  auto place = std::next(
      samples.begin(), static_cast<ptrdiff_t>(samples.size() * percent / 100));
  std::ranges::nth_element(samples, place);
  return *place;
}

/// Warms `session` up, and tells `record` the nanoseconds of each run after
/// that. There are `runs` of them, or if that is 0, what `measuringTime` holds.
static Error measure(Session &session, int32_t runs,
                     function_ref<void(int64_t)> record) {
  for (auto end = Clock::now() + warmUpTime; Clock::now() < end;)
    if (Error error = session.run())
      return error;

  auto end = Clock::now() + measuringTime;
  for (int32_t done = 0; done < (runs != 0 ? runs : mostRuns); ++done) {
    auto start = Clock::now();
    if (runs == 0 && done >= fewestRuns && start >= end)
      break;
    if (Error error = session.run())
      return error;
    record(std::chrono::nanoseconds(Clock::now() - start).count());
  }
  return Error::success();
}

static std::string describe(const PortValue &value, const Port &port) {
  if (!value.isPresent)
    return "absent";
  if (port.kind == PortKind::Sequence)
    return formatv("a sequence of length {0}", value.tensors.size());
  return formatv("{0}{1}[{2}]", hasKeys(port) ? "keys and " : "",
                 dtypeOf(port).name,
                 iterator_range(value.tensors.back().shape));
}

static Error reportLatency(const LoadedModel &model, int32_t runs) {
  Expected<Session> session = model.createSession();
  if (!session)
    return session.takeError();
  std::vector<int64_t> times;
  if (Error error =
          measure(*session, runs, [&](int64_t time) { times.push_back(time); }))
    return error;

  for (const auto &[index, value] : model.inputs) {
    const Port &port = model.inputPorts()[index];
    outs() << formatv("input '{0}': {1}\n", printable(port.name),
                      describe(value, port));
  }
  outs() << session->describe()
         << formatv("latency: {0} (median of {1} runs; fastest {2}, 90th "
                    "percentile {3})\n",
                    formatTime(percentile(times, 50)), times.size(),
                    formatTime(percentile(times, 0)),
                    formatTime(percentile(times, 90)));
  return Error::success();
}

static void printProfile(ArrayRef<StepProfile> steps) {
  StepProfile total{"total"};
  for (const StepProfile &step : steps) {
    total.nanoseconds += step.nanoseconds;
    total.flops += step.flops;
    total.bytes += step.bytes;
  }
  auto printRow = [&](const StepProfile &step) {
    outs() << formatv("{0,10} {1,7:P1} {2,8:f1} {3,7:f1}  {4}\n",
                      formatTime(step.nanoseconds),
                      ratio(step.nanoseconds, total.nanoseconds),
                      ratio(step.flops, step.nanoseconds),
                      ratio(step.bytes, step.nanoseconds),
                      printable(step.nodes));
  };
  outs() << "\n      time   share  GFLOP/s    GB/s  nodes\n";
  for_each(steps, printRow);
  printRow(total);
}

/// Reading the clock at each step costs time, so the profile has a session of
/// its own. Each step is shown at its median.
static Error reportProfile(const LoadedModel &model, int32_t runs) {
  Expected<Session> session = model.createSession("profile=1");
  if (!session)
    return session.takeError();
  std::vector<StepProfile> steps = session->profile();
  std::vector<std::vector<int64_t>> times(steps.size());
  auto record = [&](int64_t) {
    steps = session->profile();
    for (auto [step, samples] : zip_equal(steps, times))
      samples.push_back(step.nanoseconds);
  };
  if (Error error = measure(*session, runs, record))
    return error;
  for (auto [step, samples] : zip_equal(steps, times))
    step.nanoseconds = percentile(samples, 50);
  // Those of the other version or branch have not run.
  erase_if(steps, [](const StepProfile &step) {
    return step.nanoseconds == 0 && step.bytes == 0;
  });
  printProfile(steps);
  return Error::success();
}

static Error bench(const Arguments &arguments) {
  Expected<int32_t> runs = arguments.count(OPT_Runs);
  if (!runs)
    return runs.takeError();
  Expected<LoadedModel> model = loadModel(arguments);
  if (!model)
    return model.takeError();
  model->seedInputs();
  if (Error error = reportLatency(*model, *runs))
    return error;
  return arguments.has(OPT_Profile) ? reportProfile(*model, *runs)
                                    : Error::success();
}

const Command lapidary::benchCommand = {
    .name = "bench",
    .options = ForBench,
    .usage = "lapidary bench MODEL [options]",
    .summary = "Measure a model's latency, and where the time goes",
    .examples = R"(  lapidary bench resnet50.onnx --threads 1 --profile
  lapidary bench minilm.onnx --inputs sentence
  lapidary bench resnet50.onnx --target cuda --session device=1

An input that is not given gets seeded values, and 1 for each dynamic size.
)",
    .run = bench,
};
