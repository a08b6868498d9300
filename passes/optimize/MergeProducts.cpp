// Products that differ only in their constants, as those for Q, K and V do,
// become one whose constants lie side by side. Each result is then a view of
// its own columns.

#include "dialects/nn/Formula.h"
#include "dialects/nn/TensorBuilder.h"
#include "passes/Passes.h"

#include <map>

namespace lapidary {

#define GEN_PASS_DEF_MERGEPRODUCTS
#include "passes/Passes.h.inc"

using namespace nn;

namespace {

/// Maps of one block, in its order, that can be one.
using Group = SmallVector<MapOp, 3>;

struct MergeProducts : impl::MergeProductsBase<MergeProducts> {
  void runOnOperation() override;
};

} // namespace

/// What `tensor` only rearranges, or null.
static Value getRearranged(Value tensor) {
  if (auto reshape = tensor.getDefiningOp<ReshapeOp>())
    return reshape.getSource();
  auto map = tensor.getDefiningOp<MapOp>();
  LoadOp view = map && getSymbols(map).empty() ? getViewLoad(map) : nullptr;
  return view ? view.getSource() : nullptr;
}

static Value getRoot(Value tensor) {
  while (Value source = getRearranged(tensor))
    tensor = source;
  return tensor;
}

static unsigned getLastLoop(MapOp map) { return map.getShape().size() - 1; }

/// The dimension along which `load` reads a constant for each column of `map`.
static std::optional<size_t> findColumns(MapOp map, LoadOp load) {
  unsigned column = getLastLoop(map);
  ArrayRef<Expr> indices = load.getIndices();
  size_t dim = llvm::find(indices, Expr::loop(column)) - indices.begin();
  if (dim == indices.size() || load.getNumOperands() != 1 ||
      !getRoot(load.getSource()).getDefiningOp<ConstantOp>() ||
      getShape(load.getSource())[dim] != map.getShape().back() ||
      llvm::count_if(indices,
                     [&](const Expr &i) { return i.usesLoop(column); }) != 1)
    return std::nullopt;
  return dim;
}

/// The loads of `map` that vary with its columns.
static SmallVector<LoadOp> getWeights(MapOp map) {
  return llvm::filter_to_vector(collect<LoadOp>(map), [&](LoadOp load) {
    return usesLoop(load, getLastLoop(map));
  });
}

static bool isCandidate(MapOp map) {
  return !map.getShape().empty() && findDot(map) && !getWeights(map).empty() &&
         llvm::all_of(getWeights(map),
                      [&](LoadOp load) { return findColumns(map, load); }) &&
         llvm::none_of(collect<IndexOp>(map), [&](IndexOp index) {
           return index.getValue().usesLoop(getLastLoop(map));
         });
}

/// Whether two candidates differ only in their columns.
static bool areAlike(MapOp a, MapOp b) {
  SmallVector<LoadOp> ours = getWeights(a), theirs = getWeights(b);
  if (a.getShape().drop_back() != b.getShape().drop_back() ||
      getElementType(a) != getElementType(b) || ours.size() != theirs.size())
    return false;
  OwningOpRef<MapOp> copy = b.clone();
  for (auto [own, other] : llvm::zip_equal(ours, getWeights(*copy))) {
    Shape shape(getShape(other.getSource()));
    shape[*findColumns(b, other)] = a.getShape().back();
    if (own.getSource().getType() !=
        nn::TensorType::get(shape, getElementType(other.getSource())))
      return false;
    other.getSourceMutable().assign(own.getSource());
  }
  return OperationEquivalence::isRegionEquivalentTo(
      &a.getRegion(), &copy->getRegion(),
      OperationEquivalence::IgnoreLocations);
}

static SmallVector<Group> findGroups(func::FuncOp function) {
  llvm::MapVector<std::pair<Block *, Value>, SmallVector<Group>> byInput;
  for (MapOp map :
       llvm::filter_to_vector(collect<MapOp>(function), isCandidate)) {
    Value input = collect<LoadOp>(findDot(map)).front().getSource();
    SmallVector<Group> &groups = byInput[{map->getBlock(), input}];
    Group *found = llvm::find_if(
        groups, [&](const Group &group) { return areAlike(group[0], map); });
    (found == groups.end() ? groups.emplace_back() : *found).push_back(map);
  }
  SmallVector<Group> all;
  for (auto &[input, groups] : byInput)
    llvm::append_range(all, groups);
  llvm::erase_if(all, [](const Group &group) { return group.size() < 2; });
  return all;
}

/// Whether only `readers` read `tensor`, by way of any rearrangements.
static bool isOnlyReadBy(Value tensor, const DenseSet<Operation *> &readers) {
  return llvm::all_of(tensor.getUsers(), [&](Operation *user) {
    Operation *op = isa<LoadOp>(user) ? getFormulaOwner(user) : user;
    return readers.contains(op) ||
           (op->getNumResults() == 1 && getRearranged(op->getResult(0)) &&
            isOnlyReadBy(op->getResult(0), readers));
  });
}

/// Drops the groups that would have a weight stored twice: in theirs, and alone
/// or in another.
static void keepWeightsSingle(SmallVector<Group> &groups) {
  auto listWeights = [](const Group &group) {
    std::vector<void *> roots;
    for (MapOp map : group)
      for (LoadOp load : getWeights(map))
        roots.push_back(getRoot(load.getSource()).getAsOpaquePointer());
    return roots;
  };
  std::map<std::vector<void *>, DenseSet<Operation *>> readers;
  for (const Group &group : groups)
    readers[listWeights(group)].insert_range(group);
  llvm::erase_if(groups, [&](const Group &group) {
    std::vector<void *> roots = listWeights(group);
    return llvm::SmallPtrSet<void *, 8>(llvm::from_range, roots).size() !=
               roots.size() ||
           !llvm::all_of(roots, [&](void *root) {
             return isOnlyReadBy(Value::getFromOpaquePointer(root),
                                 readers[roots]);
           });
  });
}

/// Moves the rearranged constant `tensor` up, so that `op` may read it.
static Tensor bringBefore(TensorBuilder &b, Value tensor, Operation *op) {
  if (Value source = getRearranged(tensor))
    bringBefore(b, source, op);
  Operation *maker = tensor.getDefiningOp();
  if (maker->getBlock() == op->getBlock() && op->isBeforeInBlock(maker))
    maker->moveBefore(op);
  return b.tensor(tensor);
}

/// The only user of `product` and its load of a constant, if it adds a bias.
static std::pair<MapOp, LoadOp> findBias(MapOp product) {
  auto sum = product->hasOneUse()
                 ? dyn_cast<LoadOp>(*product->getUsers().begin())
                 : nullptr;
  auto map = sum ? dyn_cast<MapOp>(sum->getParentOp()) : nullptr;
  auto add = map ? map.getYielded().getDefiningOp<arith::AddFOp>() : nullptr;
  if (!add || map.getType() != product.getType() ||
      map->getBlock() != product->getBlock() || sum.getNumOperands() != 1 ||
      !llvm::is_contained(add.getOperands(), sum.getResult()))
    return {};
  for (auto [loop, i, size] : llvm::enumerate(sum.getIndices(), map.getShape()))
    if (size != 1 && i != Expr::loop(loop))
      return {};
  auto bias =
      add.getOperand(add.getLhs() == sum ? 1 : 0).getDefiningOp<LoadOp>();
  if (!bias || !findColumns(map, bias) ||
      getShape(bias.getSource()).size() != 1 ||
      getElementType(bias.getSource()) != getElementType(map))
    return {};
  return {map, bias};
}

static void merge(Group group) {
  MapOp first = group.front();
  TensorBuilder b(first);
  b.setLoc(b.getFusedLoc(
      llvm::map_to_vector(group, [](MapOp map) { return map.getLoc(); })));
  Type element = getElementType(first);
  Shape shape(first.getShape());
  for (MapOp map : llvm::drop_begin(group))
    shape.back() += map.getShape().back();

  SmallVector<Value> joined;
  for (auto [i, load] : llvm::enumerate(getWeights(first))) {
    auto parts = llvm::map_to_vector(group, [&](MapOp map) {
      return bringBefore(b, getWeights(map)[i].getSource(), first);
    });
    auto dim = static_cast<int64_t>(*findColumns(first, load));
    joined.push_back(b.concat(parts, dim).getValue());
  }
  auto merged = cast<MapOp>(b.clone(*first));
  merged->setLoc(b.getLoc());
  findDot(merged)->setLoc(b.getLoc());
  merged.getResult().setType(nn::TensorType::get(shape, element));
  for (auto [load, weights] : llvm::zip_equal(getWeights(merged), joined))
    load.getSourceMutable().assign(weights);

  // The biases are joined too, so that they stay an epilogue.
  Tensor whole = b.tensor(merged);
  if (llvm::any_of(group, [](MapOp map) { return findBias(map).first; })) {
    SmallVector<Tensor> parts;
    for (MapOp &map : group) {
      if (auto [sum, bias] = findBias(map); sum) {
        parts.push_back(bringBefore(b, bias.getSource(), first));
        b.setLoc(b.getFusedLoc({b.getLoc(), sum.getLoc()}));
        map = sum;
      } else {
        parts.push_back(
            b.map(map.getShape().back(), element, [&](const Index &) {
              return Scalar::constant(b, element, -0.0);
            }));
      }
    }
    Tensor biases = b.concat(parts, 0);
    whole = b.map(shape, element,
                  [&](const Index &i) { return whole(i) + biases(i.back()); });
  }

  Expr start;
  for (MapOp map : group) {
    b.setLoc(map.getLoc());
    map.replaceAllUsesWith(b.view(whole, map.getShape(), [&](Index i) {
                              i.back() += start;
                              return i;
                            }).getValue());
    start += map.getShape().back();
  }
}

void MergeProducts::runOnOperation() {
  for (auto function : getOperation().getOps<func::FuncOp>()) {
    SmallVector<Group> groups = findGroups(function);
    keepWeightsSingle(groups);
    llvm::for_each(groups, merge);
    if (!groups.empty())
      tidyFunction(function);
  }
}

} // namespace lapidary
