#include "dialects/nn/Labels.h"
#include "dialects/nn/Routine.h"
#include "passes/Passes.h"
#include "passes/optimize/Contiguous.h"
#include "passes/optimize/ExactWinograd.h"
#include "passes/optimize/WinogradCandidate.h"

namespace lapidary {

#define GEN_PASS_DEF_APPLYWINOGRAD
#include "passes/Passes.h.inc"

using namespace nn;

namespace {

/// Replaces a convolution by two transforms round a batch of products.
class Rewrite : WinogradCandidate {
public:
  Rewrite(const WinogradCandidate &candidate, Winograd winograd)
      : WinogradCandidate(candidate), winograd(std::move(winograd)), b(map) {}
  void apply();

private:
  /// A square for each index in `shape`, laid out by `insertPlace`.
  Tensor makePlanes(ArrayRef<Expr> shape,
                    function_ref<Winograd::Square(const Index &)> compute);
  Tensor findWeightScales();
  /// The plain weights, for `sumAgain`.
  Tensor packPanels();
  /// Only a form that is checked has `scales`.
  Tensor transformFilter(std::optional<Tensor> scales);
  Tensor transformImage();
  Tensor interpolate(Tensor products, std::optional<Tensor> scales);
  /// Replaces the `sums` of `tile` by plain ones, where they are `doubtful`.
  void sumAgain(Winograd::Square &sums, Scalar doubtful, const Index &tile,
                Tensor panels);
  /// The weight at `k`, an index of the `dot`.
  Scalar readWeight(const Expr &feature, ArrayRef<Expr> k);
  /// The pixel that `k`, an index of the `dot` with taps of any size, finds
  /// from the corner of `tile`; or else the padding.
  Scalar readPixel(const Index &tile, ArrayRef<Expr> k);
  /// Negative if the result at `offset` from the corner of `tile`, along
  /// `axis`, is beyond the image.
  Expr getRoom(const Index &tile, size_t axis, const Expr &offset);
  /// The map's element at `index`, given the value of its `dot`.
  Scalar finish(const Index &index, Scalar sum);

  Winograd winograd;
  TensorBuilder b;
  int64_t panelWidth = target::getMachine(map).getPanelWidth();
};

struct ApplyWinograd : impl::ApplyWinogradBase<ApplyWinograd> {
  using Base::Base;
  void runOnOperation() override;
};

} // namespace

static Winograd::Square
makeSquare(int64_t side, function_ref<Scalar(int64_t, int64_t)> make) {
  Winograd::Square square(side);
  for (int64_t row = 0; row < side; ++row)
    for (int64_t column = 0; column < side; ++column)
      square[row].push_back(make(row, column));
  return square;
}

/// `index` with `place`, which is within a square, before its channel.
static Index insertPlace(ArrayRef<Expr> index, const Expr &place) {
  Index longer(index);
  longer.insert(longer.end() - 1, place);
  return longer;
}

static Winograd::Square withBounds(Winograd::Square square, Bounds bounds) {
  square.push_back({bounds.floor, bounds.energy});
  return square;
}

Tensor
Rewrite::makePlanes(ArrayRef<Expr> shape,
                    function_ref<Winograd::Square(const Index &)> compute) {
  Type element = getFactorType(/*isTransformed=*/true);
  Routine r(b);
  Routine::Buffer result =
      r.result(insertPlace(shape, countPlanes(winograd)), element);
  r.run(shape, [&](const Index &i) {
    int64_t place = 0;
    for (const Winograd::Line &line : compute(i))
      for (Scalar value : line)
        result.set(insertPlace(i, place++), value.to(element));
  });
  return result.finished();
}

static Index substitute(ArrayRef<Expr> exprs, ArrayRef<Expr> index,
                        const TensorBuilder &b) {
  return llvm::map_to_vector<4>(
      exprs, [&](const Expr &expr) { return expr.at(index, b.getExtents()); });
}

Scalar Rewrite::readWeight(const Expr &feature, ArrayRef<Expr> k) {
  Index index = join({Index(map.getShape().size() - 1), feature, k});
  return b.load(filter.getSource(), substitute(filter.getIndices(), index, b));
}

Tensor Rewrite::findWeightScales() {
  return b.map(getFeatures(), [&](const Index &i) {
    return getWeightScale(
        b.reduce(Combiner::Max, dot.getExtents(),
                 [&](const Index &k) { return abs(readWeight(i[0], k)); }));
  });
}

Tensor Rewrite::transformFilter(std::optional<Tensor> scales) {
  return makePlanes(join({getTerms(), getFeatures()}), [&](ArrayRef<Expr> i) {
    Winograd::Square weights =
        makeSquare(taps, [&](int64_t row, int64_t column) {
          Scalar weight = readWeight(
              i.back(), join({i.drop_back(2), {row, column, i[i.size() - 2]}}));
          return form == Exact ? weight : weight.to(b.getF64Type());
        });
    if (form == Exact)
      return exact::transformTaps(weights);
    if (!scales)
      return winograd.transformTaps(weights);
    Bounds bounds = boundTaps(weights, (*scales)(i.back()).to(b.getF64Type()));
    return withBounds(winograd.transformTaps(weights), bounds);
  });
}

Expr Rewrite::getRoom(const Index &tile, size_t axis, const Expr &offset) {
  unsigned loop = space[axis];
  return map.getShape()[loop] - 1 - tile[loop] * winograd.countOutputs() -
         offset;
}

Scalar Rewrite::readPixel(const Index &tile, ArrayRef<Expr> k) {
  // The taps move into the positions.
  ArrayRef<Expr> offsets = k.take_back(3).drop_back();
  Index index = join({tile, k.drop_back(3), {0, 0, k.back()}}), guards;
  for (auto [axis, loop, offset] : llvm::enumerate(space, offsets)) {
    index[loop] = tile[loop] * winograd.countOutputs() + offset;
    guards.push_back(getRoom(tile, axis, offset) + taps - 1);
  }
  guards.append(substitute(image.getGuards(), index, b));
  llvm::erase_if(guards, [&](const Expr &guard) {
    return isAtMost(0, guard, b.getExtents());
  });
  Value padding;
  if (Value given = image.getPadding()) {
    padding = b.clone(*given.getDefiningOp())->getResult(0);
    reindex(padding.getDefiningOp(), index);
  } else {
    padding = Scalar::constant(b, image.getType(), 0);
  }
  return b.load(image.getSource(), substitute(image.getIndices(), index, b),
                guards, guards.empty() ? Value() : padding);
}

Tensor Rewrite::transformImage() {
  Shape tiles = getTiles(winograd, getDepth());
  if (time)
    tiles[*time] = max(tiles[*time] + dot.getExtents().front() - 1, 0);
  return makePlanes(tiles, [&](const Index &tile) {
    Winograd::Square pixels =
        makeSquare(winograd.countProducts(), [&](int64_t row, int64_t column) {
          return readPixel(
              tile, join({Index(time ? 1 : 0), {row, column, tile.back()}}));
        });
    if (form == Exact)
      return exact::transformInputs(pixels);
    if (form == Unchecked)
      return winograd.transformInputs(pixels);
    auto ifInside = [&](size_t axis, int64_t offset, Scalar x) {
      Expr room = getRoom(tile, axis, offset);
      return isAtMost(0, room, b.getExtents())
                 ? x
                 : select(b.scalar(room) >= 0, x, x.like(INFINITY));
    };
    Bounds bounds = boundInputs(pixels, ifInside);
    return withBounds(winograd.transformInputs(pixels), bounds);
  });
}

void Rewrite::sumAgain(Winograd::Square &sums, Scalar doubtful,
                       const Index &tile, Tensor panels) {
  // A back end runs neighbouring reductions together, and only on demand.
  Winograd::Square plain =
      makeSquare(std::ssize(sums), [&](int64_t row, int64_t column) {
        return b.dot(
            dot.getExtents(),
            [&](Index k) {
              k[k.size() - 3] += row;
              k[k.size() - 2] += column;
              return readPixel(tile, k);
            },
            [&](const Index &k) {
              return panels(
                  join({floorDiv(tile.back(), panelWidth, b.getExtents()), k,
                        mod(tile.back(), panelWidth, b.getExtents())}));
            });
      });
  for (auto [line, plainLine] : llvm::zip_equal(sums, plain))
    for (auto [sum, plainSum] : llvm::zip_equal(line, plainLine))
      sum = select(doubtful, plainSum, sum);
}

Scalar Rewrite::finish(const Index &index, Scalar sum) {
  IRMapping mapping;
  mapping.map(dot.getResult(), sum.getValue());
  for (Operation &op : map.getBody()->without_terminator())
    if (&op != dot)
      reindex(b.clone(op, mapping), index);
  return {b, mapping.lookup(map.getYielded())};
}

Tensor Rewrite::packPanels() {
  return b.map(join({ceilDiv(getFeatures(), panelWidth), dot.getExtents(),
                     Expr(panelWidth)}),
               getElementType(filter.getSource()), [&](ArrayRef<Expr> i) {
                 return readWeight(min(i[0] * panelWidth + i.back(),
                                       getFeatures() - 1, b.getExtents()),
                                   i.drop_front().drop_back());
               });
}

Tensor Rewrite::interpolate(Tensor products, std::optional<Tensor> scales) {
  int64_t side = winograd.countProducts(), size = winograd.countOutputs();
  std::optional<Tensor> panels;
  if (scales)
    panels = packPanels();
  Routine r(b);
  Routine::Buffer result =
      r.result(map.getShape(), map.getType().getElementType());
  r.run(getTiles(winograd, getFeatures()), [&](const Index &tile) {
    Winograd::Square sums = makeSquare(side, [&](int64_t row, int64_t column) {
      return products(insertPlace(tile, row * side + column));
    });
    sums =
        form == Exact ? exact::interpolate(sums) : winograd.interpolate(sums);
    if (scales && panels) {
      Bounds bounds{products(insertPlace(tile, side * side)),
                    products(insertPlace(tile, side * side + 1))};
      sumAgain(sums, isDoubtful(sums, bounds, (*scales)(tile.back())), tile,
               *panels);
    }
    Index index = tile;
    auto forEachPixel = [&](size_t axis, function_ref<void(int64_t)> body) {
      for (int64_t offset = 0; offset < size; ++offset) {
        index[space[axis]] = tile[space[axis]] * size + offset;
        Expr room = getRoom(tile, axis, offset);
        if (isAtMost(0, room, b.getExtents()))
          body(offset);
        else
          r.when(b.scalar(min(room, 0)) == 0, [&] { body(offset); });
      }
    };
    forEachPixel(0, [&](int64_t row) {
      forEachPixel(1, [&](int64_t column) {
        result.set(index, finish(index, sums[row][column]));
      });
    });
  });
  return result.finished();
}

void Rewrite::apply() {
  makeContiguous(map, image, getLoopExtents(image).size() - 1);
  // Only the last kernel computes what is fused with the convolution.
  b.setLoc(dot.getLoc());
  std::optional<Tensor> scales;
  if (form == Checked)
    scales = findWeightScales();
  Tensor weights = transformFilter(scales);
  weights.getValue().getDefiningOp()->setAttr(worthStoringAttrName,
                                              b.getUnitAttr());
  Tensor pixels = transformImage();
  Shape shape =
      insertPlace(getTiles(winograd, getFeatures()), countPlanes(winograd));
  Tensor products = b.map(shape, [&](const Index &i) {
    return b.dot(
        getTerms(),
        [&](const Index &k) {
          Index at = i;
          at.back() = k.back();
          if (time)
            at[*time] += k[0];
          return pixels(at).to(dot.getType());
        },
        [&](const Index &k) {
          return weights(join({k, ArrayRef(i).take_back(2)})).to(dot.getType());
        });
  });
  Tensor results = interpolate(products, scales);
  results.getValue().getDefiningOp()->setLoc(map.getLoc());
  for (auto [tensor, role] : {std::pair(pixels, "Winograd inputs"),
                              std::pair(products, "Winograd products"),
                              std::pair(results, "Winograd outputs")})
    tensor.getValue().getDefiningOp()->setAttr(roleAttrName,
                                               b.getStringAttr(role));
  map.replaceAllUsesWith(results.getValue());
  map.erase();
}

void ApplyWinograd::runOnOperation() {
  if (!target::getMachine(getOperation()).getRates())
    return markAllAnalysesPreserved();
  for (auto function : getOperation().getOps<func::FuncOp>()) {
    DenseSet<Value> constants = findConstants(function);
    Sizes sizes(function);
    double price = getPriceOfMemory(function, sizes);
    bool isLarge = isLargeModel(function);
    for (MapOp map : collect<MapOp>(function)) {
      auto found = WinogradCandidate::match(map, constants);
      if (!found || constants.contains(map))
        continue;
      if (std::optional<Winograd> best = found->choose(price, sizes, isLarge))
        Rewrite(*found, *best).apply();
    }
    tidyFunction(function);
  }
}

} // namespace lapidary
