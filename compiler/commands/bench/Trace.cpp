// A run in Chrome's trace event format, which Perfetto reads.

#include "compiler/Diagnostics.h"
#include "compiler/commands/bench/Profile.h"

#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace lapidary::bench {

static void writeEvent(json::OStream &json, StringRef phase, StringRef name,
                       json::Object arguments,
                       function_ref<void()> writeRest = {}) {
  json.object([&] {
    json.attribute("ph", phase);
    json.attribute("name", toJsonString(name));
    json.attribute("pid", 1);
    json.attribute("tid", 1);
    if (writeRest)
      writeRest();
    json.attribute("args", std::move(arguments));
  });
}

/// The format counts microseconds. They are written exactly, since slices that
/// a rounding makes overlap are dropped.
static void writeSlice(json::OStream &json, StringRef name, StringRef category,
                       int64_t start, int64_t length, json::Object arguments) {
  writeEvent(json, "X", name, std::move(arguments), [&] {
    json.attribute("cat", toJsonString(category));
    for (auto [key, time] : {std::pair("ts", start), {"dur", length}}) {
      json.attributeBegin(key);
      json.rawValue(formatv("{0}.{1,0+3}", time / 1000, time % 1000).str());
      json.attributeEnd();
    }
  });
}

static void writeLaunches(json::OStream &json, const Profile &profile,
                          ArrayRef<Step> steps) {
  for (const Launch &launch : profile.launches) {
    const Step &step = steps[launch.step];
    json::Object arguments{{"step", launch.step},
                           {"name", toJsonString(step.name)}};
    // Of a step in a loop, only the sums are known.
    if (profile.launchCounts[launch.step] == 1) {
      arguments["flops"] = profile.work[launch.step].flops;
      arguments["bytes"] = profile.work[launch.step].bytes;
    }
    writeSlice(json, getShortName(step), step.op, launch.start,
               launch.nanoseconds, std::move(arguments));
  }
}

std::string formatTrace(const Profile &profile, const LoadedModel &model) {
  std::string text;
  raw_string_ostream os(text);
  json::OStream json(os);
  int64_t end = profile.nanoseconds;
  if (!profile.launches.empty())
    end = std::max(end, profile.launches.back().start +
                            profile.launches.back().nanoseconds);
  json.object([&] {
    json.attribute("displayTimeUnit", "ns");
    json.attributeArray("traceEvents", [&] {
      writeEvent(
          json, "M", "process_name",
          json::Object{{"name", toJsonString(model.options.model.path)}});
      writeEvent(
          json, "M", "thread_name",
          json::Object{{"name", model.library->signature.requirements.device
                                    ? "GPU"
                                    : "CPU"}});
      writeSlice(json, "lapidary_run", "run", 0, end, {});
      writeLaunches(json, profile, model.library->steps);
    });
  });
  return text + "\n";
}

} // namespace lapidary::bench
