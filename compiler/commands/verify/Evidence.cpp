#include "compiler/commands/verify/Evidence.h"

#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace lapidary::verify {

/// Shows the element that goes with `index` of a result, or else the worst.
static Evidence getEvidence(const ModelGraph::Value &value,
                            const PortValue &actual, const PortValue &expected,
                            std::optional<ArrayRef<int64_t>> index) {
  Evidence evidence{value.origin, findDtype(value.format.dtype)->name.str(),
                    compare(actual, expected, value.format, {}).worst};
  if (actual.tensors.size() != 1 || expected.tensors.size() != 1)
    return evidence;
  Elements a(actual.tensors[0]), b(expected.tensors[0]);
  evidence.type += formatv("[{0}]", iterator_range(a.tensor.shape));
  std::optional<int64_t> position = index ? a.positionOf(*index) : std::nullopt;
  auto show = [&](int64_t i) {
    evidence.place = {0, a.indexOf(i), a.format(i), b.format(i)};
  };
  if (a.shape != b.shape)
    return evidence;
  if (position)
    show(*position);
  for (int64_t i = 0; i < a.count && !evidence.place && !a.holdsStrings(); ++i)
    if (!std::isfinite(a[i]))
      show(i);
  return evidence;
}

std::vector<NodeEvidence> collectEvidence(const Search &search,
                                          ArrayRef<ValueId> ids) {
  std::vector<NodeEvidence> nodes;
  auto show = [&](ValueId id, const std::optional<Place> &place) -> Evidence {
    const ModelGraph::Value &value = search.graph.values[id];
    if (!search.subject.seen.contains(id))
      return {value.origin, findDtype(value.format.dtype)->name.str()};
    return getEvidence(
        value, search.subject.seen.at(id), search.witness.seen.at(id),
        place ? std::optional(ArrayRef(place->index)) : std::nullopt);
  };
  // The last node's worst element says where to look in the earlier ones.
  std::optional<Place> place;
  for (ValueId id : reverse(ids)) {
    const ModelGraph::Node &node = search.graph.producer(id);
    NodeEvidence evidence{
        node.name, node.detail, {}, show(id, place), node.provenance};
    place = evidence.result.place;
    for (ValueId operand : node.operands)
      evidence.operands.push_back(show(operand, place));
    nodes.insert(nodes.begin(), std::move(evidence));
  }
  return nodes;
}

} // namespace lapidary::verify
