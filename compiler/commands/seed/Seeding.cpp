#include "compiler/commands/seed/Seeding.h"

#include "compiler/commands/seed/SizeSolver.h"
#include "compiler/package/Ports.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace lapidary::seed {
namespace {

/// Sizes, and a filling for each seeded input.
using Trial = std::pair<Sizes, std::vector<Filling>>;

class Seeder {
public:
  explicit Seeder(LoadedModel &model);
  Expected<Sizes> run(Filling preferred);

private:
  std::vector<Filling> fillAll(Filling filling) const;
  void apply(const Trial &trial);
  bool works(const Trial &trial);
  std::optional<Trial> grow(const Sizes &start, const std::string &name);
  std::optional<Trial> search(const Sizes &usual, Filling preferred);
  std::string advise(const Sizes &sizes) const;

  LoadedModel &model;
  SizeSolver solver;
  /// The inputs to seed.
  std::vector<size_t> indices;
  std::vector<Filling> applied;
  std::map<Trial, bool> outcomes;
  std::string firstFailure;
};

} // namespace

/// A model that nothing makes run should not take long to say so.
constexpr size_t mostTrials = 96;

Seeder::Seeder(LoadedModel &model)
    : model(model), solver(*model.sizeRules, model.inputPorts(), model.inputs,
                           model.options.model) {
  for (auto [index, port] : enumerate(model.inputPorts()))
    if (isRequired(port) && !model.inputs.contains(index))
      indices.push_back(index);
}

std::vector<Filling> Seeder::fillAll(Filling filling) const {
  std::vector<Filling> fillings;
  fillings.reserve(indices.size());
  for (size_t index : indices)
    fillings.push_back(
        takesFilling(model.inputPorts()[index]) ? filling : Filling::Random);
  return fillings;
}

void Seeder::apply(const Trial &trial) {
  for (auto [place, index, filling] : enumerate(indices, trial.second)) {
    const Port &port = model.inputPorts()[index];
    std::vector<int64_t> shape = solver.getShape(port, trial.first);
    if (applied.empty() || applied[place] != filling ||
        model.inputs[index].tensors.back().shape != shape)
      model.inputs[index] = makeSeededInput(index, port, shape, filling);
  }
  applied = trial.second;
}

bool Seeder::works(const Trial &trial) {
  if (outcomes.size() == mostTrials || outcomes.contains(trial))
    return outcomes.contains(trial) && outcomes[trial];
  apply(trial);
  Expected<Session> session = model.createSession();
  Error error = session ? session->run() : session.takeError();
  outcomes[trial] = !error;
  std::string failure = toString(std::move(error));
  if (firstFailure.empty())
    firstFailure = failure;
  return outcomes[trial];
}

/// Doubles one size until the model runs, and then finds the least that does.
std::optional<Trial> Seeder::grow(const Sizes &start, const std::string &name) {
  int64_t longest = 1;
  for (const Port &port : model.inputPorts())
    for (const Dimension &dimension : port.shape)
      longest = std::max(longest, dimension.size);
  for (const auto &[index, value] : model.inputs)
    for (const HostTensor &tensor : value.tensors)
      if (!is_contained(indices, index))
        for (int64_t size : tensor.shape)
          longest = std::max(longest, size);
  for (const auto &[other, size] : start)
    longest = std::max(longest, size);
  double affordable = 4 * solver.judge(start).elements + (1 << 22);

  std::optional<Trial> found;
  auto worksWith = [&](int64_t size) {
    Sizes wanted = start;
    wanted[name] = size;
    std::optional<Sizes> sizes = solver.solve(wanted, Force::Usual, name);
    if (!sizes || solver.judge(*sizes).elements > affordable ||
        !works({*sizes, fillAll(Filling::Ones)}))
      return false;
    found = {*sizes, fillAll(Filling::Ones)};
    return true;
  };
  int64_t tooSmall = start.at(name), most = solver.getRange(name).max;
  int64_t enough = std::min(tooSmall + 1, most);
  for (; !worksWith(enough); enough = std::min(2 * enough, most)) {
    if (enough > 2 * longest || enough == most)
      return std::nullopt;
    tooSmall = enough;
  }
  while (enough - tooSmall > 1) {
    int64_t middle = (tooSmall + enough) / 2;
    (worksWith(middle) ? enough : tooSmall) = middle;
  }
  return found;
}

std::optional<Trial> Seeder::search(const Sizes &usual, Filling preferred) {
  Sizes least = solver.solve(solver.getStart(), Force::Sure).value_or(usual);
  for (const Sizes &sizes : {usual, least})
    for (Filling filling : {preferred, Filling::Ones})
      if (Trial trial(sizes, fillAll(filling)); works(trial))
        return trial;

  // What adds the least work is the likeliest to be a mask.
  std::multimap<double, std::string> names;
  for (const auto &[name, size] : usual) {
    Sizes larger = usual;
    ++larger[name];
    names.emplace(solver.judge(larger).elements, name);
  }
  for (const auto &[elements, name] : names)
    if (outcomes.size() < mostTrials / 2)
      if (std::optional<Trial> trial = grow(usual, name))
        return trial;

  std::vector<std::vector<Filling>> others = {fillAll(Filling::Random),
                                              fillAll(Filling::Zeros)};
  for (auto [place, index] : enumerate(indices))
    if (takesFilling(model.inputPorts()[index]))
      others.emplace_back(fillAll(Filling::Ones))[place] = Filling::Zeros;
  for (const std::vector<Filling> &fillings : others)
    if (Trial trial(usual, fillings); works(trial))
      return trial;
  return std::nullopt;
}

/// The options that would settle what may be at fault.
std::string Seeder::advise(const Sizes &sizes) const {
  std::vector<std::string> names = solver.findCulprits(sizes);
  bool breaksRule = !names.empty();
  if (!breaksRule)
    append_range(names, make_first_range(sizes));
  llvm::SetVector<std::string, std::vector<std::string>, std::set<std::string>>
      options;
  for (size_t index : indices) {
    const Port &port = model.inputPorts()[index];
    for (auto [axis, dimension] : enumerate(port.shape))
      if (is_contained(names, getSizeName(port, axis)))
        options.insert(dimension.name.empty()
                           ? "--shape " + Arguments::quote(port.name + "=SHAPE")
                           : "--dim " +
                                 Arguments::quote(dimension.name + "=SIZE"));
  }
  std::string advice = "no seeded inputs were found with which the model runs";
  if (!sizes.empty())
    advice += "; that was with " + formatSizes(sizes);
  if (!options.empty())
    advice += "\ngive the sizes with " + join(options, " ");
  if (!breaksRule)
    advice += formatv("{0}give the values with --input NAME=FILE",
                      options.empty() ? "\n" : ", or ");
  return advice;
}

Expected<Sizes> Seeder::run(Filling preferred) {
  if (indices.empty())
    return Sizes();
  // No choice of inputs helps a session that cannot be created.
  if (Error error = model.createSession().takeError())
    return error;
  Sizes usual =
      solver.solve(solver.getStart(), Force::Usual).value_or(solver.getStart());
  std::optional<Trial> trial = search(usual, preferred);
  if (!trial)
    return make_error<InputError>(firstFailure + "\n" + advise(usual));
  apply(*trial);
  return trial->first;
}

Expected<Sizes> seedInputs(LoadedModel &model, Filling preferred) {
  return Seeder(model).run(preferred);
}

std::string formatSizes(const Sizes &sizes) {
  SmallVector<std::string> words;
  for (const auto &[name, size] : sizes)
    words.push_back(Arguments::quote(name + "=" + std::to_string(size)));
  return join(words, ", ");
}

} // namespace lapidary::seed
