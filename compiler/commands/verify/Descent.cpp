// The part of `Search` that follows a difference into subgraphs.

#include "compiler/commands/verify/Search.h"

using namespace llvm;

namespace lapidary::verify {

/// Up to here each iteration is looked at, so that a difference which later
/// ones undo is not missed.
constexpr int64_t mostSingleSteps = 64;

void Search::look(const Opening &opening, size_t newOutput) {
  openings.push_back(opening);
  graph = need(ModelGraph::read(subject.build.options.model, openings));
  output = newOutput;
  target = graph.outputs[output];
  ancestry = graph.ancestry(target);
}

bool Search::attempt(function_ref<bool()> change) {
  auto before = std::tuple(openings, graph, output, target, ancestry, tolerance,
                           std::exchange(subject.seen, {}),
                           std::exchange(witness.seen, {}));
  bool isKept = false;
  try {
    isKept = change();
  } catch (const Obstacle &obstacle) {
    hindrance = obstacle.reason;
  }
  if (!isKept)
    std::tie(openings, graph, output, target, ancestry, tolerance, subject.seen,
             witness.seen) = std::move(before);
  return isKept;
}

static int64_t getNumber(const PortValue &value) {
  return static_cast<int64_t>(Elements(value.tensors.front())[0]);
}

/// The Ifs on the way to the target at which both builds go the same way.
TakeBranches Search::findBranches() const {
  TakeBranches taken;
  for (ValueId id : ancestry) {
    if (!graph.values[id].node || graph.producer(id).op != "If")
      continue;
    const ModelGraph::Node &node = graph.producer(id);
    ValueId condition = node.operands.front();
    if (subject.seen.contains(condition) && compareSides(condition).agrees())
      taken.conditions[node.firstResult] =
          getNumber(subject.seen.at(condition)) != 0;
  }
  return taken;
}

/// The model is compiled once for each side, and run up to several lengths.
std::optional<Search::Onset> Search::findOnset(ValueId result,
                                               Predicate isSuspect) {
  tolerance = getTolerance(result);
  look(CountIterations{result}, 0);
  Probe probe{openings, graph.outputs};
  std::array libraries = {need(builds.load(subject.build, &probe)),
                          need(builds.load(witness.build, &probe))};
  std::optional<Onset> onset;
  auto partsWithin = [&](int64_t count) {
    for (auto [side, library] :
         zip_equal(std::array{&subject, &witness}, libraries))
      side->seen = need(builds.observe(side->build, probe, *library, count));
    ArrayRef<ValueId> passed = ArrayRef(graph.outputs).drop_back();
    const ValueId *found = find_if(passed, isSuspect);
    if (found != passed.end())
      onset = {count - 1, static_cast<size_t>(found - passed.begin())};
    return found != passed.end();
  };
  int64_t sound = 0, unsound = 1;
  while (!partsWithin(unsound)) {
    if (getNumber(subject.seen.at(graph.outputs.back())) < unsound)
      return std::nullopt;
    sound = unsound;
    unsound += unsound < mostSingleSteps ? 1 : unsound;
  }
  while (unsound - sound > 1) {
    int64_t middle = (sound + unsound) / 2;
    (partsWithin(middle) ? unsound : sound) = middle;
  }
  return onset;
}

bool Search::enterLoop(ValueId &id, Finder find, Predicate isSuspect) {
  const ModelGraph::Node &node = graph.producer(id);
  if (!is_contained({"Loop", "Scan", "SequenceMap"}, node.op) ||
      node.provenance.lastIteration)
    return false;
  std::optional<Onset> onset;
  attempt([&] {
    onset = findOnset(id, isSuspect);
    return false;
  });
  if (!onset)
    return false;
  bool hasEntered = attempt([&] {
    Tolerance own = getTolerance(id);
    look(PeelIteration{id, onset->iteration}, onset->output);
    tolerance = onset->output == 0 ? own : getInnerTolerance(target);
    id = find();
    return true;
  });
  if (!hasEntered)
    lastIteration = onset->iteration;
  return hasEntered;
}

ValueId Search::descend(Finder find, Predicate isSuspect) {
  for (ValueId id = find();;) {
    TakeBranches taken = findBranches();
    bool hasEntered = !taken.conditions.empty() && attempt([&] {
      look(taken, output);
      id = find();
      return true;
    });
    if (!hasEntered &&
        !(graph.values[id].node && enterLoop(id, find, isSuspect)))
      return id;
  }
}

} // namespace lapidary::verify
