#include "compiler/commands/precision/Survey.h"

#include "compiler/Backends.h"
#include "compiler/commands/precision/Tap.h"
#include "dialects/nn/Attention.h"

#include <cfloat>
#include <cmath>
#include <list>

namespace lapidary::precision {
namespace {

/// Gathers what all the copies of a layer show, in all runs.
class Witness {
public:
  Witness(const Layer &layer, std::string key, std::map<Precision, Cost> costs);

  void watch(const Layer &layer);
  /// Adds what it has seen in so many `runs`.
  void report(Survey &survey, size_t runs) const;

  const std::string key;
  bool isListening = true;

private:
  Calibration calibrate() const;
  void see(const lapidary_operand *operands);
  void seeInput(ArrayRef<float> input);
  void seeWeights(ArrayRef<float> means, ArrayRef<int64_t> channelOf);

  Tap tap{[this](const lapidary_operand *inputs, const lapidary_operand *) {
    see(inputs);
  }};
  std::map<Precision, Cost> costs;
  bool hasWeights, multipliesRows = false, followsProduct = false,
                   isMatrix = false;
  Workload work;
  int64_t calls = 0;
  /// Those of an attention, in all calls.
  double queries = 0;
  /// The rows of channels in all calls.
  int64_t rows = 0;
  /// The sum of their ranges.
  double rowRanges = 0;
  std::vector<float> low, high;
  std::vector<double> sums, squares, weightSquares, weightCounts;
};

} // namespace

/// Whether the input of `layer` can be converted as a product's tiles are
/// stored, which a scale for each row would rule out.
static bool isEpilogue(Value input) {
  Value source = nn::skipReshapes(input);
  if (auto concat = source.getDefiningOp<nn::ConcatOp>())
    return llvm::any_of(concat.getParts(), isEpilogue);
  auto map = source.getDefiningOp<nn::MapOp>();
  return map &&
         (nn::findDot(map) || nn::findReduction(map, nn::Combiner::Attend));
}

Witness::Witness(const Layer &layer, std::string key,
                 std::map<Precision, Cost> costs)
    : key(std::move(key)), costs(std::move(costs)),
      hasWeights(layer.kind == Layer::Dense || layer.kind == Layer::Depthwise) {
  if (!hasWeights)
    return;
  multipliesRows = layer.multipliesRows();
  followsProduct = isEpilogue(layer.input.getSource());
  isMatrix = layer.dot.getExtents().size() == 1;
  size_t channels = layer.countChannels();
  low = high = std::vector<float>(channels);
  sums = squares = weightSquares = weightCounts = std::vector<double>(channels);
}

static Expr countMultiplyAdds(const Layer &layer) {
  Expr terms = product(layer.map.getShape()) * product(layer.dot.getExtents());
  // The queries are about as deep as the values are wide.
  return layer.kind == Layer::Attention ? 2 * terms : terms;
}

/// What the epilogue first multiplies each column's sums by, as a
/// BatchNormalization does. It says how much the column counts.
static Tensor findColumnFactors(TensorBuilder &b, const Layer &layer) {
  llvm::SmallBitVector columns = nn::getLoopsUsed(layer.weights);
  Tensor factors = b.map(layer.getColumns(), [&](const Index &i) {
    IRMapping mapping;
    nn::cloneFormula(b, *layer.map.getBody(), i, mapping);
    Scalar factor = Scalar::constant(b, layer.dot.getType(), 1);
    for (Value x = layer.dot; x.hasOneUse(); x = x.user_begin()->getResult(0)) {
      Operation *op = *x.user_begin();
      if (isa<arith::AddFOp, arith::SubFOp, nn::RoundOp>(op))
        continue;
      if (!isa<arith::MulFOp>(op))
        break;
      Value other = op->getOperand(op->getOperand(0) == x ? 1 : 0);
      if (nn::getLoopsUsed(other).test(columns))
        break;
      factor = factor * Scalar(b, mapping.lookup(other));
    }
    return factor.to(b.getF32Type());
  });
  nn::tidyFormula(factors.getValue().getDefiningOp());
  return factors;
}

/// The mean square of the weights for each index of the loops that choose a
/// channel, and that channel.
static std::array<Value, 2> summarizeWeights(TensorBuilder &b,
                                             const Layer &layer) {
  Shape chosen = join({layer.getColumns(), layer.dot.getExtents()}),
        others = chosen;
  Expr channel = layer.getChannel(loopIndices(chosen.size()));
  for (size_t loop : llvm::seq(chosen.size()))
    (channel.usesLoop(loop) ? others : chosen)[loop] = 1;
  Tensor factors = findColumnFactors(b, layer);
  Tensor squares = b.map(chosen, [&](const Index &i) {
    auto square = [&](Index k) {
      for (auto [place, offset] : llvm::zip_equal(k, i))
        place += offset;
      Scalar weight = layer.readWeight(b, k);
      weight = weight * factors(layer.toColumn(k));
      return weight * weight;
    };
    return b.sum(others, square) / product(others).getOffset();
  });
  Tensor channels =
      b.map(chosen, [&](const Index &i) { return b.scalar(channel.at(i)); });
  return {squares.getValue(), channels.getValue()};
}

void Witness::watch(const Layer &layer) {
  TensorBuilder b(layer.map);
  auto count = [&](const Expr &size) {
    return b.map({}, [&](const Index &) { return b.scalar(size); }).getValue();
  };
  Expr weights = 0;
  if (hasWeights)
    weights = product(layer.getColumns()) * layer.getDepth();
  SmallVector<Value> operands = {
      count(countMultiplyAdds(layer)), count(product(layer.map.getShape())),
      count(weights),
      count(layer.kind == Layer::Attention ? layer.countQueries() : 0)};
  if (hasWeights) {
    layer.isolateInput(/*hasChannels=*/true);
    Value input = layer.input.getSource();
    operands.push_back(
        nn::getElementType(input).isF32() ? input : copyAsFloats(b, input));
    llvm::append_range(operands, summarizeWeights(b, layer));
  }
  tap.call(b, operands);
}

void Witness::seeInput(ArrayRef<float> input) {
  work.inputs += static_cast<double>(input.size());
  for (; !input.empty(); input = input.drop_front(sums.size()), ++rows) {
    float least = 0, largest = 0;
    for (size_t c = 0; c < sums.size(); ++c)
      if (float x = input[c]; std::isfinite(x)) {
        low[c] = std::min(low[c], x);
        high[c] = std::max(high[c], x);
        sums[c] += x;
        squares[c] += static_cast<double>(x) * x;
        least = std::min(least, x);
        largest = std::max(largest, x);
      }
    rowRanges += static_cast<double>(largest) - least;
  }
}

void Witness::seeWeights(ArrayRef<float> means, ArrayRef<int64_t> channelOf) {
  for (auto [square, channel] : llvm::zip_equal(means, channelOf))
    if (std::isfinite(square)) {
      weightSquares[channel] += square;
      weightCounts[channel] += 1;
    }
}

void Witness::see(const lapidary_operand *operands) {
  if (!isListening)
    return;
  for (double *total :
       {&work.multiplyAdds, &work.results, &work.weights, &queries})
    *total += static_cast<double>(getElements<int64_t>(*operands++).front());
  ++calls;
  if (!hasWeights)
    return;
  seeInput(getElements<float>(operands[0]));
  seeWeights(getElements<float>(operands[1]),
             getElements<int64_t>(operands[2]));
}

void Witness::report(Survey &survey, size_t runs) const {
  // Zeros say nothing of the ranges, nor of what rounding does.
  if (work.multiplyAdds == 0 || (hasWeights && rowRanges == 0))
    return;
  auto count = static_cast<double>(runs);
  survey.layers.push_back({key,
                           {work.multiplyAdds / count, work.weights / count,
                            work.inputs / count, work.results / count},
                           costs});
  if (queries > 0 && queries <= static_cast<double>(nn::fewRows * calls))
    survey.layers.back().costs.erase(Precision::Int16);
  if (hasWeights)
    survey.plan.calibrations[key] = calibrate();
}

Calibration Witness::calibrate() const {
  auto count = static_cast<double>(rows);
  // The fewer the values, the further others will lie beyond them.
  double margin = 1 + 4 / std::sqrt(std::max(count, 64.0));
  auto widen = [&](float bound) {
    return static_cast<float>(
        std::clamp<double>(bound * margin, -FLT_MAX, FLT_MAX));
  };
  Calibration found;
  for (size_t c = 0; c < sums.size(); ++c) {
    found.low.push_back(widen(low[c]));
    found.high.push_back(widen(high[c]));
    found.mean.push_back(static_cast<float>(sums[c] / count));
    found.size.push_back(static_cast<float>(std::sqrt(squares[c] / count)));
    found.weight.push_back(static_cast<float>(
        std::sqrt(weightSquares[c] / std::max(weightCounts[c], 1.0))));
  }
  // So few rows leave the ranges in doubt, and are quick to scale.
  constexpr int64_t fewRows = 16;
  // Some tokens of a transformer are far larger than the rest.
  constexpr double mostWaste = 3;
  double range =
      static_cast<double>(*llvm::max_element(high)) - *llvm::min_element(low);
  bool isUneven = range * count > mostWaste * rowRanges;
  found.scalesRows =
      multipliesRows &&
      (rows < fewRows * calls || (isMatrix && (!followsProduct || isUneven)));
  return found;
}

llvm::Expected<Survey> Survey::take(const CompileOptions &options,
                                    ArrayRef<Sample> fitted,
                                    ArrayRef<Sample> heldBack) {
  std::list<Witness> witnesses;
  std::string complaint;
  auto watchAll = [&](Operation *function) {
    auto machine = findBackend(options.target.name)
                       ->describe(*function->getContext(), options.target);
    if (!machine) {
      complaint = toString(machine.takeError());
      return;
    }
    llvm::StringMap<Witness *> byKey;
    for (const Layer &layer : findLayers(function)) {
      std::string key = LayerName(layer).key;
      Witness *&witness = byKey[key];
      if (!witness)
        witness = &witnesses.emplace_back(
            layer, key, Cost::list(layer, *machine, options.pipeline.winograd));
      witness->watch(layer);
    }
  };
  options.progress("calibrate", 0, 0);
  llvm::Expected<TrialBuild> build =
      TrialBuild::load(options, {.prepare = watchAll});
  if (!build)
    return build.takeError();
  if (!complaint.empty())
    return llvm::createStringError(complaint);

  Survey survey;
  int64_t done = 0;
  for (const Sample &sample : llvm::concat<const Sample>(fitted, heldBack)) {
    for (Witness &witness : witnesses)
      witness.isListening = done < std::ssize(fitted);
    options.progress("calibrate", ++done,
                     std::ssize(fitted) + std::ssize(heldBack));
    llvm::Expected<Outputs> outputs = build->run(sample);
    if (!outputs)
      return outputs.takeError();
    if (!heldBack.empty())
      survey.outputs.push_back(std::move(*outputs));
  }
  for (const Witness &witness : witnesses)
    witness.report(survey, fitted.size());
  for (const Port &port : build->getOutputs())
    survey.outputNames.push_back(port.name);
  return survey;
}

} // namespace lapidary::precision
