#include "compiler/commands/verify/Search.h"

#include <set>

using namespace llvm;

namespace lapidary::verify {

/// An absolute tolerance suits the output alone, and an integer's none.
Tolerance Search::getInnerTolerance(ValueId id) const {
  return {isReal(id) ? symptom.tolerance.relative : std::nullopt};
}

Difference Search::compareAs(ValueId id, const PortValue &actual,
                             const PortValue &expected) const {
  return compare(actual, expected, graph.values[id].format, getTolerance(id));
}

PortValue Search::getOutput(const Build &build) const {
  return std::move(need(builds.run(build))[symptom.output]);
}

bool Search::isCure(const Build &build) const {
  auto outputs = expectedToOptional(builds.run(build));
  return outputs &&
         compareOutputs((*outputs)[symptom.output], symptom.expected).agrees();
}

void Search::observe(const std::vector<ValueId> &ids) {
  for (Side *side : {&subject, &witness})
    side->seen = need(builds.observe(side->build, {openings, ids}));
}

bool Search::chooseWitness() {
  if (symptom.reference) {
    witness.build = *symptom.reference;
    return true;
  }
  Build other = builds.plain();
  other.options.pipeline.wideRounding ^= true;
  other.name += other.options.pipeline.wideRounding ? " with --rounding wide"
                                                    : " with --rounding strict";
  for (const Build &build : {builds.float64(), builds.plain(), other}) {
    if (isCure(build)) {
      witness.build = build;
      return true;
    }
  }
  witness.build = builds.float64();
  return false;
}

ValueId Search::walkBack(ValueId id, Predicate isSuspect) const {
  while (std::optional<ValueId> operand = findOperand(id, isSuspect))
    id = *operand;
  return id;
}

std::optional<ValueId> Search::findOperand(ValueId id,
                                           Predicate isSuspect) const {
  if (!graph.values[id].node)
    return std::nullopt;
  std::vector<ValueId> operands = graph.producer(id).operands;
  sort(operands);
  auto found = find_if(operands, isSuspect);
  return found == operands.end() ? std::nullopt : std::optional(*found);
}

/// An infinity, as in a mask, often differs without harm. So where finite
/// numbers differ, the walk prefers an operand in which they do too.
ValueId Search::findOrigin() const {
  auto differsAtAll = [&](ValueId id) { return differs(id); };
  auto differsFinitely = [&](ValueId id) {
    Difference error =
        subject.seen.contains(id) ? compareSides(id) : Difference();
    return error.differing > error.nonFinite;
  };
  for (ValueId id = target;;) {
    std::optional<ValueId> next =
        differsFinitely(id) ? findOperand(id, differsFinitely) : std::nullopt;
    if (!next)
      next = findOperand(id, differsAtAll);
    if (!next)
      return id;
    id = *next;
  }
}

/// Those of the first `length` ancestors that the others need.
std::vector<ValueId> Search::getCut(size_t length) const {
  std::set<ValueId> cut = {ancestry[length - 1]};
  for (ValueId user : drop_begin(ancestry, length))
    if (graph.values[user].node)
      for (ValueId id : graph.producer(user).operands)
        if (id < ancestry[length] && graph.values[id].isObservable)
          cut.insert(id);
  return {cut.begin(), cut.end()};
}

/// Finds a value that differs when the graph ends with it, though nothing does
/// when it ends just before. Leaves that value and its operands observed.
ValueId Search::bisect() {
  auto findDifferent = [&](size_t length) -> std::optional<ValueId> {
    std::vector<ValueId> cut = getCut(length);
    observe(cut);
    auto found = find_if(reverse(cut), [&](ValueId id) { return differs(id); });
    return found == cut.rend() ? std::nullopt : std::optional(*found);
  };
  size_t sound = 0, unsound = ancestry.size();
  while (unsound - sound > 1) {
    size_t middle = (sound + unsound) / 2;
    (findDifferent(middle) ? unsound : sound) = middle;
  }
  std::optional<ValueId> id = findDifferent(unsound);
  if (!id)
    throw Obstacle{openings.empty()
                       ? "it arises only while the model's other outputs are "
                         "computed too, or not in every run"
                       : "it is gone once the nodes run outside the subgraph"};
  PortValue actual = std::move(subject.seen.at(*id)),
            expected = std::move(witness.seen.at(*id));
  observe(graph.ancestry(*id));
  subject.seen[*id] = std::move(actual);
  witness.seen[*id] = std::move(expected);
  return *id;
}

ValueId Search::locate() {
  auto find = [&] {
    observe(ancestry);
    ValueId id = differs(target) ? findOrigin() : bisect();
    if (!graph.values[id].node)
      throw Obstacle{graph.values[id].origin + " differs between the builds"};
    return id;
  };
  return descend(find, [&](ValueId id) { return differs(id); });
}

PortValue Search::runAlone(ValueId id, const Side &side,
                           const Build &build) const {
  Probe probe{openings, {id}};
  for (ValueId operand : graph.producer(id).operands)
    if (side.seen.contains(operand))
      probe.given[operand] = &side.seen.at(operand);
  return std::move(need(builds.observe(build, probe)).at(id));
}

} // namespace lapidary::verify
