#ifndef LAPIDARY_COMPILER_COMMANDS_VERIFY_SEARCH_H
#define LAPIDARY_COMPILER_COMMANDS_VERIFY_SEARCH_H

#include "compiler/commands/verify/Builds.h"

namespace lapidary::verify {

/// An output that is not as it should be.
struct Symptom {
  size_t output = 0;
  const PortValue &actual, &expected;
  /// The build that gave `expected`, unless a file did.
  std::optional<Build> reference;
  Tolerance tolerance;
};

/// Thrown when the search cannot go on, as when a build that it needs fails.
struct Obstacle {
  std::string reason;
};

template <typename T> T need(llvm::Expected<T> value) {
  if (!value)
    throw Obstacle{toString(value.takeError())};
  return std::move(*value);
}

/// A build, and the values that it has shown.
struct Side {
  Build build;
  Observations seen;
};

/// Finds the value at which the build under test parts from a *witness*: a
/// build that gives what was expected.
///
/// Both are made to show all their values, and the search walks back from the
/// output while an operand differs. If showing them hides the difference, since
/// it prevents fusion, the graph is cut shorter by bisection instead.
///
/// To look into a subgraph, the model is changed so that one run of that is in
/// the main graph, and the search starts again.
class Search {
public:
  using Predicate = llvm::function_ref<bool(ValueId)>;
  using Finder = llvm::function_ref<ValueId()>;

  Search(const Builds &builds, const ModelGraph &graph, const Symptom &symptom)
      : builds(builds), symptom(symptom), graph(graph),
        target(graph.outputs[symptom.output]), ancestry(graph.ancestry(target)),
        subject{builds.subject()}, outputFormat(graph.values[target].format),
        output(symptom.output), tolerance(symptom.tolerance) {}

  /// Returns false if no build gives what was expected. The float64 build is
  /// then the witness.
  bool chooseWitness();
  /// Returns the first value that differs. It and its operands have been seen.
  ValueId locate();
  /// Has `find` look for the source of something in the target, and again
  /// within each subgraph on the way. `isSuspect` tells it in a value that was
  /// seen.
  ValueId descend(Finder find, Predicate isSuspect);
  void observe(const std::vector<ValueId> &ids);

  /// Follows the earliest suspect operand, for as long as there is one.
  ValueId walkBack(ValueId id, Predicate isSuspect) const;
  std::optional<ValueId> findOperand(ValueId id, Predicate isSuspect) const;

  Difference compareAs(ValueId id, const PortValue &actual,
                       const PortValue &expected) const;
  /// For values of the model's output.
  Difference compareOutputs(const PortValue &actual,
                            const PortValue &expected) const {
    return compare(actual, expected, outputFormat, symptom.tolerance);
  }
  Difference compareSides(ValueId id) const {
    return compareAs(id, subject.seen.at(id), witness.seen.at(id));
  }
  bool isReal(ValueId id) const {
    return findDtype(graph.values[id].format.dtype)->isReal();
  }

  PortValue getOutput(const Build &build) const;
  bool isCure(const Build &build) const;
  /// What `build` makes of one node, given the operands that `side` had.
  PortValue runAlone(ValueId id, const Side &side, const Build &build) const;

  const Builds &builds;
  const Symptom &symptom;
  /// The model with the subgraphs that are open, and the value that is traced.
  ModelGraph graph;
  ValueId target;
  std::vector<ValueId> ancestry;
  Side subject, witness;
  /// Why the search could not enter a subgraph, if so; and the iteration that
  /// it would have entered.
  std::string hindrance;
  std::optional<int64_t> lastIteration;

private:
  /// An iteration whose output is suspect, though none of the one before is.
  struct Onset {
    int64_t iteration;
    size_t output;
  };

  Tolerance getInnerTolerance(ValueId id) const;
  Tolerance getTolerance(ValueId id) const {
    return id == target ? tolerance : getInnerTolerance(id);
  }
  bool differs(ValueId id) const {
    return subject.seen.contains(id) && !compareSides(id).agrees();
  }
  ValueId findOrigin() const;
  std::vector<ValueId> getCut(size_t length) const;
  ValueId bisect();

  /// Adds an opening, and makes one of the outputs that it leaves the target.
  void look(const Opening &opening, size_t newOutput);
  /// Undoes a `change` that returns false, or meets an obstacle.
  bool attempt(llvm::function_ref<bool()> change);
  TakeBranches findBranches() const;
  std::optional<Onset> findOnset(ValueId result, Predicate isSuspect);
  /// If a loop gives `id`, replaces that by what `find` finds within.
  bool enterLoop(ValueId &id, Finder find, Predicate isSuspect);

  Format outputFormat;
  std::vector<Opening> openings;
  /// The target's place among the outputs, and its tolerance.
  size_t output;
  Tolerance tolerance;
};

} // namespace lapidary::verify

#endif // LAPIDARY_COMPILER_COMMANDS_VERIFY_SEARCH_H
