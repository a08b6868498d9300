#include "passes/precision/Activations.h"

#include "dialects/nn/Formula.h"
#include "dialects/nn/Locate.h"
#include "dialects/nn/Precision.h"
#include "passes/optimize/Rereading.h"

#include "mlir/IR/Matchers.h"

#include <cmath>

namespace lapidary {

using namespace nn;

ChannelValues::ChannelValues(TensorBuilder &b, ArrayRef<float> values,
                             Type element)
    : element(element ? element : b.getF32Type()), first(values.front()) {
  if (llvm::all_equal(values))
    return;
  auto type = RankedTensorType::get(std::ssize(values), this->element);
  auto toInteger = [&](float value) {
    return APInt(element.getIntOrFloatBitWidth(), static_cast<int64_t>(value),
                 !element.isUnsignedInteger());
  };
  table = b.constant(element ? DenseElementsAttr::get(
                                   type, llvm::map_to_vector(values, toInteger))
                             : DenseElementsAttr::get(type, values))
              .getValue();
}

Scalar ChannelValues::operator()(TensorBuilder &b, const Expr &channel) const {
  if (table)
    return b.load(table, channel);
  return element.isInteger()
             ? Scalar::integer(b, element, static_cast<int64_t>(first))
             : Scalar::constant(b, element, first);
}

Scalar toCode(Scalar steps, int64_t least, int64_t most, Type element) {
  // Unlike `max` and `min`, each of these is one instruction.
  steps = select(steps > least, steps, steps.like(least));
  steps = select(steps < most, steps, steps.like(most));
  // Adding this rounds to even, and leaves the integer in the last bits.
  constexpr double rounder = 0x1.8p23;
  return (steps + rounder).bitsAs(steps.getBuilder().getI32Type()).to(element);
}

static TensorBuilder buildAfter(Value tensor) {
  Operation *maker = tensor.getDefiningOp();
  TensorBuilder b(maker ? maker->getNextNode()
                        : &tensor.getParentBlock()->front());
  // The sizes of the inputs are defined first.
  while (!maker && isa<InputSizeOp>(*b.getInsertionPoint()))
    b.setInsertionPointAfter(&*b.getInsertionPoint());
  b.setLoc(tensor.getLoc());
  return b;
}

/// The channel at `index` in `shape`, whose last dimensions are the channels.
static Expr getChannel(const Grid &grid, ArrayRef<Expr> shape,
                       ArrayRef<Expr> index) {
  size_t count = 0;
  while (product(shape.take_back(count)) != std::ssize(grid.step))
    ++count;
  return linearize(index.take_back(count), shape.take_back(count));
}

static Value convert(Value tensor, Type element, const Grid &grid) {
  TensorBuilder b = buildAfter(tensor);
  // An input is converted for the first node that reads it.
  if (isa<BlockArgument>(tensor))
    b.setLoc((*tensor.user_begin())->getLoc());
  Tensor x = b.tensor(tensor);
  if (!element.isInteger())
    return b
        .map(x.shape(), element,
             [&](const Index &i) { return x(i).to(b.getF32Type()); })
        .getValue();
  ChannelValues inverse(
      b, llvm::map_to_vector(grid.step, [](float step) { return 1 / step; })),
      zero(b, grid.zero);
  auto code = [&](const Index &i) {
    Expr channel = getChannel(grid, x.shape(), i);
    Scalar real = x(i).to(b.getF32Type()), factor = inverse(b, channel);
    return toCode(mulAdd(real, factor, zero(b, channel)), grid.least, grid.most,
                  element);
  };
  return b.map(x.shape(), element, code).getValue();
}

/// The load of a `map` that takes the largest value in a window of each
/// channel, if nothing else reads what that does.
static LoadOp matchMaxPool(MapOp map) {
  auto largest = map.getYielded().getDefiningOp<ReduceOp>();
  if (!largest || largest.getCombiner() != Combiner::Max ||
      map.getShape().empty())
    return {};
  auto load = largest.getYielded()[0].getDefiningOp<LoadOp>();
  if (!load || load->getParentOp() != largest || !load.getVariables().empty() ||
      !load.getSource().hasOneUse() || load.getIndices().empty() ||
      load.getIndices().back() != Expr::loop(map.getShape().size() - 1) ||
      getShape(load.getSource()).back() != map.getShape().back() ||
      (load.getPadding() && !matchPattern(load.getPadding(), m_NegInfFloat())))
    return {};
  return load;
}

static Value pool(MapOp map, LoadOp load, Value codes, Type element) {
  TensorBuilder b = buildAfter(map);
  auto largest = [&](const Index &i) {
    auto read = [&](const Index &k) {
      Value padding;
      if (load.getPadding())
        padding = Scalar::integer(
            b, element,
            element.isUnsignedInteger()
                ? 0
                : llvm::minIntN(element.getIntOrFloatBitWidth()));
      return b.load(codes, locate(load.getIndices(), join({i, k})),
                    locate(load.getGuards(), join({i, k})), padding);
    };
    return b.reduce(element.isUnsignedInteger() ? Combiner::UnsignedMax
                                                : Combiner::Max,
                    cast<ReduceOp>(load->getParentOp()).getExtents(), read);
  };
  return b.map(map.getShape(), element, largest).getValue();
}

namespace {

/// A tensor whose elements another only moves, and what is asked of it.
struct Origin {
  Value tensor;
  Demand demand;
};

} // namespace

static SmallVector<Origin> findParts(ConcatOp concat, const Demand &demand) {
  ArrayRef<Expr> shape = getShape(concat);
  bool hasGrid = !demand.channels.empty();
  if (hasGrid && (concat.getAxis() + 1 != shape.size() ||
                  shape.back() != std::ssize(demand.channels)))
    return {};
  SmallVector<Origin> parts;
  size_t first = 0;
  for (Value part : concat.getParts()) {
    size_t count = getShape(part).back().getConstant().value_or(0);
    // What a loop or a run appends to must stay as it lies.
    if (isa<BlockArgument>(getPrefix(part)) || count <= 1)
      return {};
    parts.push_back({part, hasGrid ? demand.slice(first, count) : demand});
    first += count;
  }
  return parts;
}

/// None if `tensor` must itself be converted.
static SmallVector<Origin> findOrigins(Value tensor, const Demand &demand) {
  int64_t channels = std::ssize(demand.channels);
  if (auto concat = tensor.getDefiningOp<ConcatOp>())
    return findParts(concat, demand);
  if (auto reshape = tensor.getDefiningOp<ReshapeOp>()) {
    Value source = reshape.getSource();
    // The channels may be several dimensions there, as heads are.
    ArrayRef<Expr> shape = getShape(source);
    auto startsChannels = [&](size_t first) {
      return product(shape.drop_front(first)) == channels;
    };
    if (getElementType(source) == getElementType(tensor) &&
        !isa<BlockArgument>(source) &&
        (channels <= 1 ||
         llvm::any_of(llvm::seq(shape.size()), startsChannels)))
      return {{source, demand}};
  }
  auto map = tensor.getDefiningOp<MapOp>();
  if (LoadOp load = map && channels != 0 ? matchMaxPool(map) : nullptr;
      load && (channels == 1 || map.getShape().back() == channels))
    return {{load.getSource(), demand}};
  return {};
}

void Activations::announce(Value tensor, Type element, const Demand &demand) {
  for (const Origin &origin : findOrigins(tensor, demand))
    announce(origin.tensor, element, origin.demand);
  demands.try_emplace({tensor, element, demand.channels.size()}, demand)
      .first->second.merge(demand);
}

Narrowed Activations::make(Value tensor, Type element, const Demand &demand) {
  SmallVector<Origin> origins = findOrigins(tensor, demand);
  if (origins.empty()) {
    Grid grid;
    if (element.isInteger())
      grid = Grid::meet(demands.at({tensor, element, demand.channels.size()}),
                        element.isUnsignedInteger() ? 0 : INT8_MIN);
    return conversions
        .emplace_back(tensor, Narrowed{convert(tensor, element, grid), grid})
        .second;
  }
  auto map = tensor.getDefiningOp<MapOp>();
  LoadOp window = map ? matchMaxPool(map) : nullptr;
  Grid grid;
  SmallVector<Value> parts;
  for (const Origin &origin : origins) {
    Narrowed part = narrow(origin.tensor, element, origin.demand);
    parts.push_back(part.values);
    grid.append(part.grid);
  }
  if (window)
    return {pool(map, window, parts.front(), element), grid};
  TensorBuilder b = buildAfter(tensor);
  auto tensors =
      llvm::map_to_vector(parts, [&](Value part) { return b.tensor(part); });
  auto concat = tensor.getDefiningOp<ConcatOp>();
  Tensor moved = concat
                     ? b.concat(tensors, static_cast<int64_t>(concat.getAxis()))
                     : b.reshape(tensors.front(), getShape(tensor));
  return {moved.getValue(), grid};
}

Narrowed Activations::narrow(Value tensor, Type element, const Demand &demand) {
  if (getElementType(tensor) == element)
    return {tensor};
  Key key(tensor, element, demand.channels.size());
  if (!known.contains(key)) {
    Narrowed made = make(tensor, element, demand);
    known[key] = made;
  }
  return known[key];
}

/// `op`, and then the reshapes of its result and of theirs.
static SmallVector<Operation *> findReshapes(Operation *op) {
  SmallVector<Operation *> ops = {op};
  for (size_t next = 0; next < ops.size(); ++next)
    llvm::copy_if(ops[next]->getUsers(), std::back_inserter(ops),
                  llvm::IsaPred<ReshapeOp>);
  return ops;
}

/// Whether all that reads `tensor` but for `conversion`, by way of any
/// reshapes, adds it to a product that is no more accurate. Any other reader,
/// such as a logarithm, may make much of what is below one step.
static bool hasOnlyResiduals(Value tensor, MapOp conversion) {
  return llvm::all_of(tensor.getUsers(), [&](Operation *user) {
    if (auto reshape = dyn_cast<ReshapeOp>(user))
      return getElementType(reshape) == getElementType(tensor) &&
             hasOnlyResiduals(reshape, conversion);
    auto load = dyn_cast<LoadOp>(user);
    auto map = dyn_cast<MapOp>(user->getParentOp());
    if (!load || !map || load.getPadding())
      return false;
    ReduceOp dot = findDot(map);
    return map == conversion ||
           (dot && dot->hasAttr(approximateAttrName) &&
            llvm::all_of(load->getUsers(), llvm::IsaPred<arith::AddFOp>));
  });
}

/// Has all but `conversion` get the floats of `tensor` from its narrow form.
static void widenInReaders(Value tensor, MapOp conversion, const Grid &grid) {
  TensorBuilder before(conversion);
  std::optional<ChannelValues> step, origin;
  if (!grid.step.empty()) {
    std::vector<float> origins;
    for (auto [size, zero] : llvm::zip_equal(grid.step, grid.zero))
      origins.push_back(-zero * size);
    step.emplace(before, grid.step);
    origin.emplace(before, origins);
  }
  ArrayRef<Expr> shape = getShape(tensor);
  for (LoadOp load : findLoads(tensor)) {
    if (conversion->isAncestor(load))
      continue;
    Type type = load.getType();
    reread(load, shape, [&](TensorBuilder &b, const Index &i) {
      Scalar x = b.load(conversion, i);
      if (!step)
        return x.to(type);
      Expr channel = getChannel(grid, shape, i);
      Scalar code = x.to(b.getI32Type()).to(b.getF32Type()),
             size = (*step)(b, channel);
      return (grid.hasZeroPoints() ? mulAdd(code, size, (*origin)(b, channel))
                                   : code * size)
          .to(type);
    });
  }
}

/// `real` without those of its last bounds, a Relu's or a Clip's, that the
/// codes of `grid` have anyway.
static Scalar dropBounds(Scalar real, const Grid &grid) {
  auto choice = real.getValue().getDefiningOp<arith::SelectOp>();
  auto test =
      choice ? choice.getCondition().getDefiningOp<arith::CmpFOp>() : nullptr;
  FloatAttr limit;
  if (!test || test.getLhs() != choice.getFalseValue() ||
      test.getRhs() != choice.getTrueValue() ||
      !matchPattern(test.getRhs(), m_Constant(&limit)))
    return real;
  bool isLower = test.getPredicate() == arith::CmpFPredicate::OLT;
  if (!isLower && test.getPredicate() != arith::CmpFPredicate::OGT)
    return real;
  auto isImplied = [&](float step, float zero) {
    double code = std::nearbyint(limit.getValueAsDouble() / step + zero);
    return isLower ? code <= static_cast<double>(grid.least)
                   : code >= static_cast<double>(grid.most);
  };
  Scalar x = dropBounds(real.with(test.getLhs()), grid),
         bound = real.with(test.getRhs());
  if (llvm::all_of_zip(grid.step, grid.zero, isImplied))
    return x;
  return isLower ? max(x, bound) : min(x, bound);
}

void Activations::storeNarrow(Operation *function) {
  // The floats' own concatenations and pools must not count as readers.
  tidyFunction(function);
  DenseMap<Value, int> forms;
  for (Value tensor : llvm::make_first_range(conversions))
    ++forms[tensor];
  for (const auto &[tensor, narrowed] : conversions) {
    auto producer = tensor.getDefiningOp<MapOp>();
    auto conversion = narrowed.values.getDefiningOp<MapOp>();
    if (!producer || forms[tensor] != 1)
      continue;
    if (accuracies.lookup(tensor) == getElementType(conversion) &&
        hasOnlyResiduals(tensor, conversion))
      widenInReaders(tensor, conversion, narrowed.grid);
    else if (!tensor.hasOneUse())
      continue;
    auto site = cast<LoadOp>(*llvm::find_if(
        tensor.getUsers(), [&](Operation *op) { return isa<LoadOp>(op); }));
    OpOperand &real = *site->use_begin();
    inlineLoad(producer, site, site);
    if (TensorBuilder b(real.getOwner()); !narrowed.grid.step.empty())
      real.set(dropBounds({b, real.get()}, narrowed.grid));
    tidyFormula(conversion);
    // Its loads must not count as readers either.
    for (Operation *op : llvm::reverse(findReshapes(producer)))
      op->erase();
  }
}

} // namespace lapidary
