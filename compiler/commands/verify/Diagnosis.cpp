#include "compiler/commands/verify/Diagnosis.h"

#include "compiler/commands/verify/Operators.h"
#include "dialects/onnx/Locations.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace lapidary::verify {
namespace {

/// Says why the builds part where they do.
class Investigation : Search {
public:
  using Search::Search;

  Finding run();

private:
  Survey surveyOperands(ValueId id, const Side &side) const;
  std::optional<Finding> excuse(ValueId id, const Side &side,
                                const PortValue &exact,
                                const Difference &error) const;
  std::optional<Finding> judge(ValueId id, const Side &side) const;
  Finding explainMagnification(ValueId id) const;
  Finding explainAgreement();
  Finding describe(Cause cause, const Twine &message,
                   ArrayRef<ValueId> ids) const {
    return {cause, message.str(), witness.build.name,
            collectEvidence(*this, ids)};
  }
  Finding describeNonFinite(ValueId id, bool isNan, const Side &side) const;
  Finding place(Finding finding, ValueId id) const;
  std::string findRemedy(bool hasHalves) const;
};

} // namespace

Survey Investigation::surveyOperands(ValueId id, const Side &side) const {
  Survey all;
  for (ValueId operand : graph.producer(id).operands)
    if (side.seen.contains(operand) && isReal(operand))
      all = survey(side.seen.at(operand), all);
  return all;
}

static std::string nameOf(const ModelGraph::Node &node) {
  std::string name =
      formatv("node '{0}' ({1})", node.name, NodeDetail(node.detail).op);
  std::optional<int64_t> last = node.provenance.lastIteration;
  return last ? formatv("iteration {0} of {1}", *last, name) : name;
}

Finding Investigation::describeNonFinite(ValueId id, bool isNan,
                                         const Side &side) const {
  std::string name = nameOf(graph.producer(id));
  if (isNan)
    return describe(Cause::Nan,
                    name + " gives the first NaN in " + side.build.name, id);
  std::string message = name + " gives infinity in " + side.build.name;
  if (!survey(runAlone(id, side, builds.float64())).hasInfinity)
    message += (": its result is beyond " +
                findDtype(graph.values[id].format.dtype)->name)
                   .str();
  auto hasNan = [&](ValueId other) {
    return side.seen.contains(other) && survey(side.seen.at(other)).hasNan;
  };
  if (ValueId nan = hasNan(target) ? walkBack(target, hasNan) : id; nan > id)
    return describe(Cause::Overflow,
                    message + "; " + nameOf(graph.producer(nan)) +
                        " then gives the first NaN",
                    {id, nan});
  return describe(Cause::Overflow, message, id);
}

/// Adds where the node that gives `id` runs.
Finding Investigation::place(Finding finding, ValueId id) const {
  const ModelGraph::Node &node = graph.producer(id);
  finding.within = node.provenance.frames;
  if (lastIteration)
    finding.within.push_back({node.name, node.detail, lastIteration});
  return finding;
}

/// Explains the error of a real result by its type's range or precision, if
/// those allow for it.
std::optional<Finding> Investigation::excuse(ValueId id, const Side &side,
                                             const PortValue &exact,
                                             const Difference &error) const {
  const PortValue &result = side.seen.at(id);
  const ModelGraph::Node &node = graph.producer(id);
  Format format = graph.values[id].format;
  const fltSemantics &own = *findDtype(format.dtype)->semantics;
  Survey operands = surveyOperands(id, side);
  long double largest = survey(exact).largestMagnitude;
  // The square of a larger number overflows.
  long double huge = std::ldexp(1.0L, APFloat::semanticsMaxExponent(own) / 2);

  bool isExtreme = std::max(largest, operands.largestMagnitude) > huge ||
                   operands.hasNan || operands.hasInfinity;
  if (error.nans + error.infinities != 0 && (isExtreme || node.hasSubgraphs))
    return describeNonFinite(id, error.infinities == 0, side);

  auto isWithin = [&](Tolerance tolerance) {
    return compare(result, exact, format, tolerance).agrees();
  };
  if (isPointwise(node.op)) {
    if (isWithin({}))
      return describe(Cause::Rounding,
                      nameOf(node) + " rounds by more than the tolerance", id);
    if (isWithin({std::nullopt,
                  APFloat::getSmallestNormalized(own).convertToDouble()}))
      return describe(Cause::Rounding,
                      nameOf(node) +
                          " underflows: its result is too small for " +
                          findDtype(format.dtype)->name,
                      id);
    return std::nullopt;
  }

  // No sum of a model's length loses more than half of its terms' digits. What
  // is huge is taken for a mask, and no term.
  bool isTf32 =
      side.build.options.target.tf32 && format.precision == LAPIDARY_FLOAT32;
  const fltSemantics &coarsest =
      isTf32 ? APFloat::IEEEhalf() : *findDtype(format.precision)->semantics;
  long double scale = std::max(largest, operands.largestMagnitude > huge
                                            ? 0
                                            : operands.largestMagnitude);
  int digits = static_cast<int>(APFloat::semanticsPrecision(coarsest));
  if (!isWithin({0, static_cast<double>(std::ldexp(scale, -digits / 2))}))
    return std::nullopt;
  return describe(Cause::Rounding,
                  nameOf(node) + " loses digits: its error is small beside its "
                                 "operands, but not beside its result",
                  id);
}

/// Returns nothing if `side` computes the node rightly from its own operands.
std::optional<Finding> Investigation::judge(ValueId id,
                                            const Side &side) const {
  PortValue exact = runAlone(id, side, builds.float64());
  Difference error = compareAs(id, side.seen.at(id), exact);
  if (error.agrees())
    return std::nullopt;
  if (isReal(id) && error.mismatch.empty())
    if (std::optional<Finding> finding = excuse(id, side, exact, error))
      return finding;

  // A node of many steps may magnify its own roundings without bound. Then the
  // plain lowering cannot come near float64 either.
  const ModelGraph::Node &node = graph.producer(id);
  std::string name = nameOf(node);
  if (!isPointwise(node.op) &&
      !compareAs(id, runAlone(id, side, builds.plain()), exact).agrees()) {
    if (!node.hasSubgraphs && (stepsWithin(node.op) || !isReal(id)))
      return describe(
          Cause::Cliff,
          name + " makes a step of a value that it has rounded itself", id);
    return describe(Cause::Rounding,
                    name + " magnifies its own roundings: the plain lowering "
                           "is as far from float64",
                    id);
  }
  if (node.hasSubgraphs)
    return describe(Cause::Unknown,
                    "it arises within the subgraph of " + name +
                        (hindrance.empty() ? "" : ", but " + hindrance),
                    id);
  std::string detail = error.worst
                           ? formatv("gives {0} where its operands make {1}",
                                     error.worst->actual, error.worst->expected)
                                 .str()
                           : "is wrong: " + error.mismatch;
  return describe(Cause::Miscompile,
                  formatv("in {0}, {1} {2}. This is a bug in Lapidary; please "
                          "report it, with the model and its inputs",
                          side.build.name, name, detail),
                  id);
}

/// For a node that each side computes rightly, from operands that nearly agree.
Finding Investigation::explainMagnification(ValueId id) const {
  Difference error = compareSides(id),
             mirror = compareAs(id, witness.seen.at(id), subject.seen.at(id));
  if (error.nans + error.infinities != 0)
    return describeNonFinite(id, error.infinities == 0, subject);
  if (mirror.nans + mirror.infinities != 0)
    return describeNonFinite(id, mirror.infinities == 0, witness);

  // The node that rounded is the nearest one that does more than move numbers.
  ValueId source = id;
  auto isInexact = [&](ValueId operand) {
    return subject.seen.contains(operand) && !compareSides(operand).isExact();
  };
  while (std::optional<ValueId> operand = findOperand(source, isInexact)) {
    source = *operand;
    StringRef op = graph.producer(source).op;
    if (!onlyMoves(op) && !op.starts_with("Cast"))
      break;
  }

  std::string name = nameOf(graph.producer(id));
  if (source == id)
    return describe(
        Cause::Rounding,
        name + " rounds differently, by little more than the tolerance", id);
  std::string rounder = nameOf(graph.producer(source));
  if (steps(graph.producer(id).op) || !isReal(id))
    return describe(Cause::Cliff,
                    rounder + " rounds its result, and " + name +
                        " makes a step of that",
                    {source, id});
  return describe(Cause::Rounding,
                  "rounding errors up to " + rounder +
                      " are within the tolerance, and " + name +
                      " takes them beyond it",
                  {source, id});
}

/// For an output that is the same in float64, but is not the one expected.
Finding Investigation::explainAgreement() {
  Difference error = compareOutputs(symptom.actual, symptom.expected);
  if (error.nans + error.infinities == 0)
    return {Cause::Expectation,
            "the model gives the same in float64. Check that the expected "
            "outputs are this model's, for these inputs; their maker may also "
            "have rounded at other places"};
  auto isSuspect = [&](ValueId operand) {
    Survey numbers = subject.seen.contains(operand)
                         ? survey(subject.seen.at(operand))
                         : Survey();
    return error.nans != 0 ? numbers.hasNan : numbers.hasInfinity;
  };
  auto find = [&] {
    observe(ancestry);
    return walkBack(target, isSuspect);
  };
  ValueId id = descend(find, isSuspect);
  if (graph.values[id].node)
    return place(describeNonFinite(id, error.nans != 0, subject), id);
  return {error.nans != 0 ? Cause::Nan : Cause::Overflow,
          graph.values[id].origin + " holds " +
              (error.nans != 0 ? "NaN" : "infinity")};
}

std::string Investigation::findRemedy(bool hasHalves) const {
  const PipelineOptions &options = subject.build.options.pipeline;
  auto cures = [&](bool PipelineOptions::*flag, bool value) {
    Build build = subject.build;
    return std::exchange(build.options.pipeline.*flag, value) != value &&
           isCure(build);
  };
  if (hasHalves && cures(&PipelineOptions::wideRounding, !options.wideRounding))
    return options.wideRounding ? "--rounding strict" : "--rounding wide";
  return cures(&PipelineOptions::optimize, false) ? "--no-optimize" : "";
}

Finding Investigation::run() {
  bool hasWitness = chooseWitness();
  if (!hasWitness &&
      compareOutputs(symptom.actual, getOutput(witness.build)).agrees())
    return explainAgreement();

  bool hasHalves = any_of(ancestry, [&](ValueId id) {
    return is_contained({LAPIDARY_FLOAT16, LAPIDARY_BFLOAT16},
                        graph.values[id].format.precision);
  });
  ValueId id = locate();
  std::optional<Finding> finding = judge(id, subject);
  if (!finding && !witness.build.inFloat64)
    finding = judge(id, witness);
  if (!finding)
    finding = explainMagnification(id);
  if (!hasWitness)
    finding->message +=
        ". The float64 build does not give the expected output either";
  finding->remedy = findRemedy(hasHalves);
  return place(*finding, id);
}

Finding diagnose(const Builds &builds, const ModelGraph &graph,
                 const Symptom &symptom) {
  try {
    return Investigation(builds, graph, symptom).run();
  } catch (const Obstacle &obstacle) {
    return {Cause::Unknown, "the node was not found: " + obstacle.reason};
  }
}

} // namespace lapidary::verify
