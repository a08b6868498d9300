#include "compiler/commands/seed/SizeSolver.h"

#include "compiler/package/Ports.h"

#include <cmath>

namespace lapidary::seed {

/// So many sizes are tried, round the one to start from.
constexpr int64_t longestScan = 4096;
/// It shows how a size bears on a rule. Being prime, it changes remainders too.
constexpr int64_t probeStep = 1048573;
constexpr int64_t largestSize = int64_t{1} << 24;

std::string getSizeName(const Port &port, size_t axis) {
  const std::string &name = port.shape[axis].name;
  return name.empty() ? port.name + ".shape[" + std::to_string(axis) + "]"
                      : name;
}

SizeSolver::SizeSolver(const SizeRules &rules, ArrayRef<Port> ports,
                       const PortValues &given, const ImportOptions &options)
    : rules(rules), options(options) {
  for (auto [index, port] : llvm::enumerate(ports)) {
    auto value = given.find(index);
    bool isGiven = value != given.end();
    if (isGiven && value->second.tensors.empty())
      continue;
    for (auto [dimension, size] :
         llvm::zip(port.shape, isGiven ? value->second.tensors.back().shape
                                       : port.parts.back().defaultShape)) {
      if (dimension.slot < 0)
        continue;
      fixed[dimension.slot] = size;
      if (isGiven && !dimension.name.empty())
        known.try_emplace(dimension.name, size);
    }
  }
  for (auto [index, port] : llvm::enumerate(ports)) {
    if (!isRequired(port) || given.contains(index))
      continue;
    for (auto [axis, dimension] : llvm::enumerate(port.shape)) {
      if (dimension.slot < 0)
        continue;
      std::string name = getSizeName(port, axis);
      if (known.contains(name)) {
        fixed[dimension.slot] = known[name];
      } else {
        auto typical = options.typicalSizes.find(name);
        auto [min, max] = getRange(name);
        start[name] = typical != options.typicalSizes.end()
                          ? typical->second
                          : std::clamp<int64_t>(1, min, max);
        seeded.emplace_back(dimension.slot, name);
      }
    }
  }
}

DimensionRange SizeSolver::getRange(const std::string &name) const {
  auto found = options.ranges.find(name);
  return found == options.ranges.end() ? DimensionRange() : found->second;
}

std::vector<int64_t> SizeSolver::getShape(const Port &port,
                                          const Sizes &sizes) const {
  std::vector<int64_t> shape(port.hasRank ? 0 : 1, 1);
  for (auto [axis, dimension] : llvm::enumerate(port.shape)) {
    std::string name = getSizeName(port, axis);
    if (dimension.slot >= 0)
      shape.push_back((known.contains(name) ? known : sizes).at(name));
    else
      shape.push_back(dimension.size >= 0 ? dimension.size : 1);
  }
  return shape;
}

Verdict SizeSolver::judge(const Sizes &sizes) const {
  SymbolValues values = fixed;
  for (const auto &[slot, name] : seeded)
    values[slot] = sizes.at(name);
  return rules.judge(std::move(values));
}

/// What to try for the size `name`, in order; nothing if it has no bearing.
std::vector<int64_t> SizeSolver::propose(Sizes sizes, const std::string &name,
                                         const Breach &breach) const {
  int64_t size = sizes[name];
  sizes[name] += probeStep;
  Verdict verdict = judge(sizes);
  const Breach *far = verdict.find(breach.rule);
  if (far && far->gap == breach.gap)
    return {};

  std::set<int64_t> candidates;
  auto offerStep = [&](double step) {
    if (std::abs(step) < largestSize && size + std::llround(step) > 0)
      candidates.insert(size + std::llround(step));
  };
  auto gap = static_cast<double>(breach.gap);
  offerStep(gap);
  offerStep(-gap);
  // Where the gap would close, if it is linear in the size.
  if (far)
    offerStep(gap * probeStep / (gap - static_cast<double>(far->gap)));
  bool isChecked = breach.force != Force::Usual;
  if (isChecked) {
    int64_t first = std::max<int64_t>(1, start.at(name) - longestScan / 2);
    for (int64_t near = first; near < first + longestScan; ++near)
      candidates.insert(near);
    for (int64_t large = 1; large < largestSize; large *= 2)
      candidates.insert(large);
  }
  std::vector<int64_t> ordered(candidates.begin(), candidates.end());
  std::ranges::stable_sort(ordered, {}, [&](int64_t candidate) {
    return std::abs(candidate - start.at(name));
  });
  if (isChecked)
    ordered.push_back(0);
  std::erase_if(ordered, [range = getRange(name)](int64_t candidate) {
    return !range.contains(candidate);
  });
  return ordered;
}

bool SizeSolver::mend(State &state, const Breach &breach) const {
  state.mended.insert(breach.rule);
  // An empty tensor makes the least work, but is the last resort.
  std::optional<std::tuple<bool, bool, double, Sizes>> best;
  for (const std::string &name : llvm::make_first_range(start)) {
    bool isTypical = options.typicalSizes.contains(name);
    if (name == state.held || (isTypical && breach.force == Force::Usual))
      continue;
    Sizes sizes = state.sizes;
    for (int64_t size : propose(sizes, name, breach)) {
      sizes[name] = size;
      Verdict verdict = judge(sizes);
      if ((size == 0 && verdict.hasEmptyOutput) ||
          llvm::any_of(verdict.breaches, [&](const Breach &other) {
            return state.mended.contains(other.rule);
          }))
        continue;
      std::tuple found(isTypical, size == 0, verdict.elements, sizes);
      best = std::min(found, best.value_or(found));
      break;
    }
  }
  if (best)
    state.sizes = std::get<Sizes>(*best);
  return best.has_value();
}

static std::optional<Breach> findSureBreach(const Verdict &verdict) {
  auto found = std::ranges::find(verdict.breaches, Force::Sure, &Breach::force);
  return found == verdict.breaches.end() ? std::nullopt : std::optional(*found);
}

/// It ends, since no rule is mended twice.
bool SizeSolver::mendSureRules(State &state) const {
  while (std::optional<Breach> breach = findSureBreach(judge(state.sizes)))
    if (!mend(state, *breach))
      return false;
  return true;
}

std::optional<Sizes> SizeSolver::solve(Sizes sizes, Force weakest,
                                       StringRef held) const {
  State state{std::move(sizes), held};
  if (!mendSureRules(state))
    return std::nullopt;
  for (std::set<size_t> tried;;) {
    std::vector<Breach> breaches = judge(state.sizes).breaches;
    llvm::erase_if(breaches, [&](const Breach &breach) {
      return breach.force > weakest || tried.contains(breach.rule);
    });
    if (breaches.empty())
      return state.sizes;
    Breach next = std::ranges::min(breaches, {}, &Breach::force);
    tried.insert(next.rule);
    if (State better = state; mend(better, next) && mendSureRules(better))
      state = std::move(better);
  }
}

std::vector<std::string> SizeSolver::findCulprits(const Sizes &sizes) const {
  State state{sizes};
  mendSureRules(state);
  std::vector<std::string> names;
  if (std::optional<Breach> breach = findSureBreach(judge(state.sizes)))
    for (const std::string &name : llvm::make_first_range(start))
      if (!propose(state.sizes, name, *breach).empty())
        names.push_back(name);
  return names;
}

} // namespace lapidary::seed
