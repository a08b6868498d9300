#include "passes/precision/Activations.h"

#include "dialects/nn/Formula.h"
#include "dialects/nn/Locate.h"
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

static Narrowed pool(MapOp map, LoadOp load, Narrowed x, Type element) {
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
      return b.load(x.values, locate(load.getIndices(), join({i, k})),
                    locate(load.getGuards(), join({i, k})), padding);
    };
    return b.reduce(element.isUnsignedInteger() ? Combiner::UnsignedMax
                                                : Combiner::Max,
                    cast<ReduceOp>(load->getParentOp()).getExtents(), read);
  };
  x.values = b.map(map.getShape(), element, largest).getValue();
  return x;
}

std::optional<Narrowed> Activations::joinParts(ConcatOp concat, Type element,
                                               const Grid &wanted) {
  ArrayRef<Expr> shape = getShape(concat);
  bool hasGrid = element.isInteger();
  if (hasGrid && (concat.getAxis() + 1 != shape.size() ||
                  shape.back() != std::ssize(wanted.step)))
    return std::nullopt;
  // What a loop or a run appends to must stay as it lies.
  auto isPlain = [&](Value part) {
    return !isa<BlockArgument>(getPrefix(part)) &&
           getShape(part).back().getConstant().value_or(0) > 1;
  };
  if (!llvm::all_of(concat.getParts(), isPlain))
    return std::nullopt;

  Grid grid;
  SmallVector<Value> parts;
  for (Value part : concat.getParts()) {
    Narrowed x =
        narrow(part, element,
               hasGrid ? wanted.slice(grid.step.size(),
                                      getShape(part).back().getOffset())
                       : wanted);
    parts.push_back(x.values);
    grid.append(x.grid);
  }
  TensorBuilder b = buildAfter(concat);
  auto tensors =
      llvm::map_to_vector(parts, [&](Value part) { return b.tensor(part); });
  return Narrowed{
      b.concat(tensors, static_cast<int64_t>(concat.getAxis())).getValue(),
      grid};
}

Narrowed Activations::make(Value tensor, Type element, const Grid &wanted) {
  if (auto reshape = tensor.getDefiningOp<ReshapeOp>();
      reshape &&
      getElementType(reshape.getSource()) == getElementType(tensor) &&
      !isa<BlockArgument>(reshape.getSource())) {
    // The channels may be several dimensions there, as heads are.
    Value source = reshape.getSource();
    ArrayRef<Expr> shape = getShape(source);
    size_t channels = wanted.step.size();
    if (channels <= 1 ||
        llvm::any_of(llvm::seq(shape.size()), [&](size_t first) {
          return product(shape.drop_front(first)) ==
                 static_cast<int64_t>(channels);
        })) {
      Narrowed x = narrow(source, element, wanted);
      TensorBuilder b = buildAfter(tensor);
      x.values = b.reshape(b.tensor(x.values), getShape(tensor)).getValue();
      return x;
    }
  }
  if (auto concat = tensor.getDefiningOp<ConcatOp>())
    if (std::optional<Narrowed> joined = joinParts(concat, element, wanted))
      return *joined;
  if (auto map = tensor.getDefiningOp<MapOp>();
      map && element.isInteger() &&
      (wanted.step.size() == 1 ||
       getShape(map).back() == std::ssize(wanted.step)))
    if (LoadOp load = matchMaxPool(map))
      return pool(map, load, narrow(load.getSource(), element, wanted),
                  element);
  Narrowed converted{convert(tensor, element, wanted), wanted};
  conversions.emplace_back(tensor, converted);
  return converted;
}

Narrowed Activations::narrow(Value tensor, Type element, const Grid &wanted) {
  if (getElementType(tensor) == element)
    return {tensor};
  std::tuple key(tensor, element, wanted.step.size());
  if (!known.contains(key)) {
    Narrowed made = make(tensor, element, wanted);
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

/// Whether a load with no padding is all that each user of `tensor` is, by way
/// of any reshapes, and none is the factor of a product.
static bool hasOnlyPlainReaders(Value tensor) {
  return llvm::all_of(tensor.getUsers(), [&](Operation *user) {
    if (auto reshape = dyn_cast<ReshapeOp>(user))
      return getElementType(reshape) == getElementType(tensor) &&
             hasOnlyPlainReaders(reshape);
    auto load = dyn_cast<LoadOp>(user);
    auto reduce = dyn_cast<ReduceOp>(user->getParentOp());
    return load && !load.getPadding() && isa<MapOp>(getFormulaOwner(load)) &&
           !(reduce && (reduce.isDot() || reduce.isAttend()));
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
        hasOnlyPlainReaders(tensor))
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
