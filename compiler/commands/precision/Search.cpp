// The layers' measured harms only rank the options. A plan spends a budget of
// harm on those that save the most time for theirs, and real builds then show
// how large a budget keeps the tolerance.

#include "compiler/commands/precision/Search.h"

#include "compiler/commands/precision/Effects.h"
#include "compiler/commands/precision/Errors.h"

#include <cmath>

namespace lapidary::precision {
namespace {

/// The worst sample errs more than the usual one. And each later plan aims a
/// little low, since a build takes a while.
constexpr double firstAim = 0.6, aim = 0.94;
constexpr size_t usualBuilds = 4, mostBuilds = 10;

/// An option for each layer, or null for full precision.
struct Selection {
  std::vector<const Option *> options;
  /// The root of the harm to the output that has the most.
  double error = 0;
  double time = 0;
};

class Search {
public:
  Search(const CompileOptions &options, const Survey &survey,
         ArrayRef<Sample> samples, size_t fitted, std::vector<Option> all,
         double tolerance)
      : options(options), survey(survey), samples(samples), fitted(fitted),
        all(std::move(all)), tolerance(tolerance),
        budget(firstAim * tolerance) {}

  llvm::Expected<Choice> run();

private:
  /// The fastest that is expected to have at most this `error`.
  Selection select(double error) const;
  /// What `selection` is, before any error is known.
  Choice describe(const Selection &selection) const;
  llvm::Expected<TrialBuild> build(const Choice &choice, StringRef cpu) const;
  /// Gives `choice` the errors of the samples from `first` on.
  llvm::Error measure(const TrialBuild &build, StringRef variant,
                      const std::string &stage, size_t first,
                      Choice &choice) const;
  /// Measures all samples on the best variant.
  llvm::Error checkBest(Choice &choice) const;
  /// Measures those that were held back, on each.
  llvm::Error checkLevels(Choice &choice) const;
  /// Tries plans until one that is faster seems not worth its build.
  llvm::Error explore();
  bool isWorthBuilding(const Selection &selection) const;
  /// Sets the next budget from the `error` that `selection` really has.
  void learn(const Selection &selection, double error);

  const CompileOptions &options;
  const Survey &survey;
  /// The first `fitted` of them are those that the survey has seen.
  ArrayRef<Sample> samples;
  size_t fitted;
  std::vector<Option> all;
  double tolerance;
  /// The expected error of the next plan, and the least of one that failed.
  double budget, tooMuch = INFINITY;
  /// The plans that kept the tolerance, each faster than the one before it.
  std::vector<std::pair<Selection, Choice>> kept;
  std::vector<Selection> tried;
  bool trustsRanges = true, trustsFewBits = true;
};

} // namespace

static bool hasFewBits(const Option &option) {
  return option.precision >= Precision::Int8;
}

Selection Search::select(double error) const {
  Selection selection{std::vector<const Option *>(survey.layers.size())};
  std::vector<double> harm(survey.outputNames.size());
  auto getAdded = [&](const Option &option, size_t output) {
    const Option *present = selection.options[option.layer];
    return option.harm[output] - (present ? present->harm[output] : 0);
  };
  auto getPresentTime = [&](size_t layer) {
    const Option *present = selection.options[layer];
    return present ? present->time
                   : getTime(survey.layers[layer], Precision::Full);
  };
  while (true) {
    const Option *best = nullptr;
    double leastPrice = INFINITY;
    for (const Option &option : all) {
      double saved = getPresentTime(option.layer) - option.time, added = 0;
      bool fits = saved > 0 && (trustsRanges || !option.maySaturate) &&
                  (trustsFewBits || !hasFewBits(option));
      for (size_t output = 0; fits && output < harm.size(); ++output) {
        added += getAdded(option, output);
        fits = harm[output] + getAdded(option, output) <= error * error;
      }
      if (fits && added / saved < leastPrice) {
        best = &option;
        leastPrice = added / saved;
      }
    }
    if (!best)
      break;
    for (auto [output, total] : llvm::enumerate(harm))
      total += getAdded(*best, output);
    selection.options[best->layer] = best;
  }
  for (double total : harm)
    selection.error = std::max(selection.error, std::sqrt(total));
  for (size_t layer : llvm::seq(survey.layers.size()))
    selection.time += getPresentTime(layer);
  return selection;
}

Choice Search::describe(const Selection &selection) const {
  Choice choice{.plan = survey.plan,
                .hasLayers = !survey.layers.empty(),
                .hasOptions = !all.empty(),
                .fitted = fitted,
                .heldBack = samples.size() - fitted};
  double before = 0, after = 0;
  for (auto [layer, option] :
       llvm::zip_equal(survey.layers, selection.options)) {
    Precision precision = option ? option->precision : Precision::Full;
    if (option)
      choice.plan.precisions[layer.key] = precision;
    before += layer.costs.at(Precision::Full).getBest(layer.work);
    after += layer.costs.at(precision).getBest(layer.work);
  }
  choice.gain = after == 0 ? 1 : before / after;
  for (const std::string &name : survey.outputNames)
    choice.outputs.push_back({name});
  return choice;
}

llvm::Error Search::measure(const TrialBuild &build, StringRef variant,
                            const std::string &stage, size_t first,
                            Choice &choice) const {
  for (size_t sample : llvm::seq(first, samples.size())) {
    options.progress(stage, static_cast<int64_t>(sample - first + 1),
                     static_cast<int64_t>(samples.size() - first));
    llvm::Expected<Outputs> outputs = build.run(samples[sample], variant);
    if (!outputs)
      return outputs.takeError();
    for (auto [output, error] :
         llvm::zip_equal(choice.outputs,
                         compareOutputs(*outputs, survey.outputs[sample]))) {
      double &worst = sample < fitted ? output.fitted : output.heldBack;
      worst = std::max(worst, error);
    }
  }
  return llvm::Error::success();
}

llvm::Expected<TrialBuild> Search::build(const Choice &choice,
                                         StringRef cpu) const {
  return TrialBuild::load(
      options, {.prepare = std::bind_front(&Plan::apply, &choice.plan)}, cpu);
}

llvm::Error Search::checkBest(Choice &choice) const {
  std::string stage = "try plan " + std::to_string(tried.size());
  options.progress(stage, 0, 0);
  llvm::Expected<TrialBuild> best = build(choice, "");
  return best ? measure(*best, "", stage, 0, choice) : best.takeError();
}

llvm::Error Search::checkLevels(Choice &choice) const {
  options.progress("check each CPU level", 0, 0);
  llvm::Expected<TrialBuild> whole = build(choice, options.target.cpu);
  if (!whole)
    return whole.takeError();
  choice.variants = whole->listVariants();
  for (const std::string &variant : choice.variants)
    if (llvm::Error error =
            measure(*whole, variant, "check " + variant, fitted, choice))
      return error;
  for (const std::string &level : whole->listMissingLevels()) {
    llvm::Expected<TrialBuild> emulated = build(choice, level);
    if (!emulated)
      return emulated.takeError();
    if (llvm::Error error =
            measure(*emulated, "", "check " + level, fitted, choice))
      return error;
    choice.variants.push_back(level + " (emulated)");
  }
  return llvm::Error::success();
}

static double getLargestError(const Choice &choice) {
  double largest = 0;
  for (const Choice::Output &output : choice.outputs)
    largest = std::max({largest, output.fitted, output.heldBack});
  return largest;
}

bool Search::isWorthBuilding(const Selection &selection) const {
  auto isSame = [&](const Selection &other) {
    return other.options == selection.options;
  };
  if (llvm::none_of(selection.options, std::identity()) ||
      llvm::any_of(tried, isSame) || tried.size() == mostBuilds)
    return false;
  // After the usual builds, only a large gain pays for the wait.
  double leastGain = tried.size() < usualBuilds ? 0.99 : 0.9;
  return kept.empty() || selection.time < leastGain * kept.back().first.time;
}

void Search::learn(const Selection &selection, double error) {
  // The measured harms cannot explain so much, so some sample is unlike those
  // that gave them. Ranges suffer most from that, and then few bits do.
  constexpr double surprise = 8;
  auto has = [&](auto isSuch) {
    return llvm::any_of(selection.options, [&](const Option *option) {
      return option && isSuch(*option);
    });
  };
  if (error > std::max(tolerance, surprise * selection.error)) {
    if (has(std::mem_fn(&Option::maySaturate))) {
      trustsRanges = false;
      return;
    }
    if (has(hasFewBits)) {
      trustsFewBits = false;
      budget = firstAim * tolerance;
      tooMuch = INFINITY;
      return;
    }
  }
  double ratio = std::clamp(aim * tolerance / error, 0.25, 2.0);
  if (error <= tolerance) {
    budget = std::min(ratio * budget, aim * tooMuch);
    return;
  }
  tooMuch = std::min(tooMuch, selection.error);
  budget = tooMuch * std::min(ratio, tried.size() < usualBuilds ? aim : 0.5);
}

llvm::Error Search::explore() {
  for (Selection selection = select(budget); isWorthBuilding(selection);
       selection = select(budget)) {
    tried.push_back(selection);
    Choice choice = describe(selection);
    if (llvm::Error failure = checkBest(choice))
      return failure;
    double error = getLargestError(choice);
    if (error <= tolerance)
      kept.emplace_back(selection, std::move(choice));
    learn(selection, error);
  }
  return llvm::Error::success();
}

llvm::Expected<Choice> Search::run() {
  // What does not fit the first aim may still fit the tolerance.
  if (!isWorthBuilding(select(budget)))
    budget = tolerance;
  while (true) {
    if (llvm::Error error = explore())
      return error;
    if (kept.empty())
      return describe({std::vector<const Option *>(survey.layers.size())});
    auto [selection, choice] = std::move(kept.back());
    kept.pop_back();
    if (llvm::Error error = checkLevels(choice))
      return error;
    if (getLargestError(choice) <= tolerance)
      return std::move(choice);
    learn(selection, getLargestError(choice));
  }
}

llvm::Expected<Choice> choose(const CompileOptions &options,
                              ArrayRef<Sample> samples, double tolerance) {
  // Every fourth sample is held back, so that sorted ones give both sets a mix.
  std::vector<Sample> fitted, heldBack;
  for (auto [place, sample] : llvm::enumerate(samples))
    (place % fewestSamples == fewestSamples - 1 ? heldBack : fitted)
        .push_back(sample);
  llvm::Expected<Survey> survey = Survey::take(options, fitted, heldBack);
  if (!survey)
    return survey.takeError();
  llvm::Expected<std::vector<Option>> all =
      measureOptions(options, *survey, fitted);
  if (!all)
    return all.takeError();
  std::vector<Sample> ordered = fitted;
  llvm::append_range(ordered, heldBack);
  return Search(options, *survey, ordered, fitted.size(), std::move(*all),
                tolerance)
      .run();
}

} // namespace lapidary::precision
