// How an attention reads its queries, keys and values.

#include "codegen/cpu/AttentionTask.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace lapidary::cpu {

using Values = CodeBuilder::Values;

/// Trades the odd runs of `run` lanes in `a` for the even ones in `b`.
static std::pair<Scalar, Scalar> trade(Emitter &e, Value a, Value b,
                                       int64_t run) {
  int64_t lanes = cast<VectorType>(a.getType()).getNumElements();
  auto pick = [&](int64_t shift) {
    auto picked = llvm::map_to_vector(llvm::seq(lanes), [&](int64_t lane) {
      return shift + ((lane & run) != 0 ? lanes + lane - run : lane);
    });
    return Scalar(e, vector::ShuffleOp::create(e, a, b, picked));
  };
  return {pick(0), pick(run)};
}

Scalar AttentionTask::joinEach(Values vectors,
                               function_ref<Scalar(Scalar, Scalar)> join) {
  for (int64_t run = std::ssize(vectors) / 2; run > 0; run /= 2)
    for (int64_t i = 0; i < run; ++i) {
      auto [even, odd] = trade(e, vectors[i], vectors[i + run], run);
      vectors[i] = join(even, odd);
    }
  return {e, vectors.front()};
}

Scalar AttentionTask::getVector(Value factor, Point row, const Expr &key,
                                int64_t first) {
  bool isValue = factor == form.value;
  row.index.append({key, 0});
  size_t along = isValue ? form.position - 1 : form.position + 1;
  row.index[along] = first;
  int64_t count =
      std::min(lanes, (isValue ? form.columns : form.depth) - first);
  // A vector of one lane would be a scalar.
  Point point = e.spread(row, count, along);
  Point wide{.lanes = std::max<int64_t>(count, 2)};
  Scalar x = e.splat(e.get(factor, point), wide);
  if (count == lanes)
    return x;
  auto picked = llvm::map_to_vector(llvm::seq(lanes), [&](int64_t lane) {
    return lane < count ? lane : wide.lanes;
  });
  return {e, vector::ShuffleOp::create(e, x, fill(0, wide.lanes), picked)};
}

/// The load that has the elements of `factor`, or null.
static nn::LoadOp findStream(Value factor, unsigned position) {
  Operation *op = factor.getDefiningOp();
  if (auto load = dyn_cast_if_present<nn::LoadOp>(op))
    return load.getVariables().empty() && nn::usesLoop(load, position)
               ? load
               : nullptr;
  for (Value operand : op ? op->getOperands() : ValueRange())
    if (nn::LoadOp load = findStream(operand, position))
      return load;
  return {};
}

bool AttentionTask::hasTransposedKeys() const {
  nn::LoadOp load = findStream(form.key, form.position);
  return load && load.getIndices()[0].getStride(form.position) == 1;
}

void AttentionTask::prefetch(Value factor, const Expr &key) {
  bool isValue = factor == form.value;
  nn::LoadOp load = findStream(factor, form.position);
  if (!load || load.getIndices()[0].getStride(isValue ? form.position - 1
                                                      : form.position + 1) != 1)
    return;
  Index index = join({locate(0).index, {key, 0}});
  Value start = e.getAddress(load.getSource(),
                             load.getIndices()[0].at(index, e.getExtents()));
  int64_t bytes = getStorageSize(nn::getElementType(load.getSource())) *
                  (isValue ? form.columns : form.depth);
  for (int64_t done = 0; done < bytes; done += e.cpu.machine.getCacheLine())
    e.prefetch(e.advance(start, e.getI8Type(), done), /*isNeededSoon=*/false);
}

void AttentionTask::copyTransposedKeys(const KeyBlock &block, Value memory) {
  Point row = locate(0);
  forEitherLength(block, {}, [&](bool masked) {
    e.loop(form.depth, [&](const Expr &k) {
      Point point = spreadKeys(row, block, masked);
      point.index.push_back(k);
      write(memory, k * block.width, e.splat(e.get(form.key, point), point));
    });
    return Values();
  });
}

Expr AttentionTask::clampKey(const KeyBlock &block, const Expr &i) {
  return e.bind(e.evaluate(block.first + min(i, block.count - 1)), form.keys);
}

} // namespace lapidary::cpu
