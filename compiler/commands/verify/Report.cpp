#include "compiler/commands/verify/Report.h"

#include "compiler/Diagnostics.h"
#include "compiler/package/Ports.h"
#include "dialects/onnx/Locations.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Format.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace lapidary::verify {

namespace {
struct CauseName {
  StringLiteral key, title;
};
} // namespace

static CauseName getName(Cause cause) {
  static constexpr auto names = std::to_array<CauseName>({
      {"cliff", "a rounding cliff"},
      {"overflow", "an overflow"},
      {"nan", "a NaN"},
      {"rounding", "rounding"},
      {"miscompile", "a miscompile"},
      {"expectation", "the expected outputs"},
      {"unknown", "unknown"},
  });
  return names[to_underlying(cause)];
}

bool Report::agrees() const {
  return none_of(outputs,
                 [](const Output &output) { return output.differs(); });
}

static std::string formatPlace(const Place &place, StringRef between) {
  return formatv(
      "{0}at [{1}]: {2}{3}{4}",
      place.tensor == 0 ? "" : formatv("in tensor {0}, ", place.tensor).str(),
      iterator_range(place.index), place.actual, between, place.expected);
}

static void printDifference(const Difference &d, raw_ostream &os) {
  if (!d.mismatch.empty())
    os << d.mismatch << "\n";
  else if (d.agrees())
    os << (d.isExact() ? "equal\n" : "agrees\n");
  else
    os << formatv("{0} of {1} elements {2}\n", d.differing, d.count,
                  d.differing == 1 ? "differs" : "differ");
  if (d.absolute != 0)
    os << format("    largest error: %.3g absolute, %.3g relative, %.3g ULP\n",
                 d.absolute, d.relative, d.ulps);
  if (d.nans + d.infinities != 0)
    os << formatv("    wrongly NaN: {0}; wrongly infinite: {1}\n", d.nans,
                  d.infinities);
  if (d.differing != 0)
    os << "    first " << formatPlace(*d.first, ", expected ") << "\n";
  if (d.differing > 1)
    os << "    worst " << formatPlace(*d.worst, ", expected ") << "\n";
}

/// "in iteration 3 of node 'steps' (Loop)", the innermost first.
static std::string formatFrames(ArrayRef<Frame> frames) {
  SmallVector<std::string> places;
  for (const Frame &frame : reverse(frames))
    places.push_back(formatv(
        "in {0} of node '{1}' ({2})",
        frame.iteration ? "iteration " + std::to_string(*frame.iteration)
                        : frame.branch.str(),
        frame.name, NodeDetail(frame.detail).op));
  return printable(join(places, ", "));
}

static void printFinding(const Finding &finding, raw_ostream &os) {
  os << "cause: " << getName(finding.cause).title << "\n  "
     << printable(finding.message) << "\n";
  if (!finding.within.empty())
    os << "  " << formatFrames(finding.within) << "\n";
  auto print = [&](const Twine &label, const Evidence &evidence) {
    os << "    " << label << ", " << evidence.type
       << (evidence.place ? " " + formatPlace(*evidence.place, " | ") : "")
       << "\n";
  };
  if (!finding.nodes.empty())
    os << "values, in this build | in " << finding.witness << "\n";
  for (const NodeEvidence &node : finding.nodes) {
    os << formatv("  node '{0}' ({1})", printable(node.name),
                  printable(node.detail));
    if (std::optional<int64_t> last = node.provenance.lastIteration)
      os << ", up to iteration " << *last;
    if (!node.provenance.frames.empty())
      os << ", " << formatFrames(node.provenance.frames);
    os << "\n";
    for (const Evidence &operand : node.operands)
      print("from " + printable(operand.origin), operand);
    print("result", node.result);
  }
  if (!finding.remedy.empty())
    os << "remedy: with " << finding.remedy << ", the output agrees\n";
}

void Report::print(raw_ostream &os) const {
  os << model << (agrees() ? ": agrees with " : ": differs from ") << reference
     << "\n";
  for (const Output &output : outputs) {
    os << formatv("  output '{0}' ({1}): ", printable(output.port->name),
                  printable(formatType(*output.port)));
    if (output.difference)
      printDifference(*output.difference, os);
    else
      os << "not compared, since no file has it\n";
  }
  if (finding)
    printFinding(*finding, os);
}

/// The numbers are texts, since JSON has no NaN, and few parsers have int64.
static json::Value toJson(const std::optional<Place> &place) {
  if (!place)
    return nullptr;
  return json::Object{{"tensor", place->tensor},
                      {"index", place->index},
                      {"actual", toJsonString(place->actual)},
                      {"expected", toJsonString(place->expected)}};
}

static json::Value toJson(const Report::Output &output) {
  json::Object result{{"name", toJsonString(output.port->name)},
                      {"ok", nullptr}};
  if (!output.difference)
    return result;
  const Difference &d = *output.difference;
  result["ok"] = d.agrees();
  if (!d.mismatch.empty()) {
    result["mismatch"] = d.mismatch;
    return result;
  }
  result["elements"] = d.count;
  result["differing"] = d.differing;
  result["nans"] = d.nans;
  result["infinities"] = d.infinities;
  result["absolute_error"] = d.absolute;
  result["relative_error"] = d.relative;
  result["ulp_error"] = d.ulps;
  result["first"] = toJson(d.first);
  result["worst"] = toJson(d.worst);
  return result;
}

static json::Value toJson(const Evidence &evidence) {
  return json::Object{{"from", toJsonString(evidence.origin)},
                      {"type", evidence.type},
                      {"element", toJson(evidence.place)}};
}

static json::Value toJson(ArrayRef<Frame> frames) {
  json::Array list;
  for (const Frame &frame : frames) {
    json::Object entry{{"name", toJsonString(frame.name)},
                       {"op", toJsonString(NodeDetail(frame.detail).op)}};
    if (frame.iteration)
      entry["iteration"] = *frame.iteration;
    else
      entry["branch"] = frame.branch;
    list.push_back(std::move(entry));
  }
  return list;
}

static json::Value toJson(const Finding &finding) {
  json::Array nodes;
  for (const NodeEvidence &node : finding.nodes) {
    json::Array operands;
    for (const Evidence &operand : node.operands)
      operands.push_back(toJson(operand));
    nodes.push_back(
        json::Object{{"name", toJsonString(node.name)},
                     {"op", toJsonString(NodeDetail(node.detail).op)},
                     {"within", toJson(ArrayRef(node.provenance.frames))},
                     {"operands", std::move(operands)},
                     {"result", toJson(node.result)}});
  }
  auto orNull = [](const std::string &text) {
    return text.empty() ? nullptr : toJsonString(text);
  };
  return json::Object{{"kind", getName(finding.cause).key},
                      {"message", toJsonString(finding.message)},
                      {"witness", orNull(finding.witness)},
                      {"within", toJson(ArrayRef(finding.within))},
                      {"nodes", std::move(nodes)},
                      {"remedy", orNull(finding.remedy)}};
}

/// Keys may be added under one format, but none removed or changed.
static constexpr int jsonFormat = 1;

json::Value failureToJson(StringRef reason) {
  return json::Object{
      {"format", jsonFormat}, {"ok", false}, {"error", toJsonString(reason)}};
}

json::Value Report::toJson() const {
  json::Array list;
  for (const Output &output : outputs)
    list.push_back(verify::toJson(output));
  return json::Object{{"format", jsonFormat},
                      {"model", toJsonString(model)},
                      {"reference", toJsonString(reference)},
                      {"ok", agrees()},
                      {"outputs", std::move(list)},
                      {"cause", finding ? verify::toJson(*finding) : nullptr}};
}

} // namespace lapidary::verify
