// Ops on sequences. One whose length and order are known is a list of tensors,
// and costs no code; any other is packed.

#include "passes/legalize/core/Checks.h"
#include "passes/legalize/core/Graph.h"
#include "passes/legalize/flow/Blocks.h"
#include "passes/legalize/flow/Loop.h"
#include "passes/legalize/flow/Packing.h"
#include "passes/legalize/ops/Lowerings.h"
#include "passes/legalize/ops/control/SequenceCuts.h"

namespace lapidary {

/// SequenceMap repeats its body for each tensor of a list up to this length.
constexpr int64_t maxUnrolledLength = 16;

static Datum makeList(Node &n, Value result, ArrayRef<Value> tensors = {}) {
  return Datum::list(tensors, n.getGraph().getPackedType(result.getType()));
}

static Expr getLength(Node &n, Value sequence) {
  return n.getGraph().get(sequence).getLength();
}

/// The input `position`, made to count from the start. It must be at most
/// `last`, which is also its default.
static Expr getPosition(Node &n, Value input, const Expr &length,
                        const Expr &last) {
  std::optional<Tensor> given = n.optionalInput(input);
  if (!given) {
    n.require(last, "the sequence is shorter than allowed", length, 1);
    return last;
  }
  Expr position = requireSizes(n, *given, 1, "position")[0];
  n.require(min(position + length, last - position),
            "'position' is out of range for the length of the sequence",
            position, length);
  return n.dimension(isAtMost(0, position)
                         ? position
                         : position + isLess(position, 0) * length);
}

static Datum getElement(Node &n, Value sequence, const Expr &position) {
  const Datum &given = *n.getGraph().getScope().find(sequence);
  if (given.kind == Datum::List && position.getConstant())
    return Datum::plain(n.tensor(given.tensors[position.getOffset()]));
  return getPackedElement(n, packInput(n, sequence), position);
}

static Results lowerAt(Node &n, onnx::SequenceAtOp op) {
  Expr length = getLength(n, op.getInputSequence());
  Expr position = getPosition(n, op.getPosition(), length, length - 1);
  return giveData(n, getElement(n, op.getInputSequence(), position));
}

static Results lowerInsert(Node &n, onnx::SequenceInsertOp op) {
  Datum sequence = n.getGraph().get(op.getInputSequence());
  Datum x = n.getGraph().get(op.getTensor());
  Expr length = sequence.getLength();
  Expr position = getPosition(n, op.getPosition(), length, length);
  if (sequence.kind != Datum::List || x.kind != Datum::Plain ||
      !position.getConstant())
    return giveData(
        n, insertPacked(n, packInput(n, op.getInputSequence()), position, x));
  sequence.tensors.insert(sequence.tensors.begin() + position.getOffset(),
                          x.tensors.front());
  return giveData(n, Datum::list(sequence.tensors, sequence.element));
}

static Results lowerErase(Node &n, onnx::SequenceEraseOp op) {
  Datum sequence = n.getGraph().get(op.getInputSequence());
  Expr length = sequence.getLength();
  Expr position = getPosition(n, op.getPosition(), length, length - 1);
  if (sequence.kind != Datum::List || !position.getConstant())
    return giveData(
        n, erasePacked(n, packInput(n, op.getInputSequence()), position));
  sequence.tensors.erase(sequence.tensors.begin() + position.getOffset());
  return giveData(n, Datum::list(sequence.tensors, sequence.element));
}

/// Appends a tensor of either kind.
static Datum append(Node &n, Datum sequence, const Datum &x) {
  if (sequence.kind != Datum::List || x.kind != Datum::Plain)
    return insertPacked(n, pack(n, sequence), sequence.getLength(), x);
  sequence.tensors.push_back(x.tensors.front());
  return Datum::list(sequence.tensors, sequence.element);
}

/// `x` as the input `argument` of a body. If its rank is open, and the body
/// declares one, then that spares compiling the body for the others.
static Datum applyDeclaredRank(Node &n, Datum x, Value argument) {
  auto declared = dyn_cast<RankedTensorType>(argument.getType());
  if (x.kind != Datum::Unranked || !declared)
    return x;
  for (const Pattern &pattern : x.patterns) {
    if (std::ssize(pattern) != declared.getRank())
      continue;
    n.requireEqual(x.extent, declared.getRank(),
                   "the rank of a tensor differs from what the body declares");
    return Datum::plain(
        n.reshape(n.tensor(x.tensors.front()), *getKnownShape(pattern)));
  }
  return x;
}

static Results lowerMap(Node &n, onnx::SequenceMapOp op) {
  Block &body = op.getBody().front();
  auto isSequence = [](Value x) {
    return isa<onnx::SequenceType>(x.getType());
  };
  Expr length = getLength(n, op.getInputSequence());
  for (Value input : llvm::make_filter_range(op->getOperands(), isSequence))
    length = n.requireEqual(length, getLength(n, input),
                            "the sequences differ in length");

  auto buildStep = [&](const Expr &position, ArrayRef<Datum> earlier) {
    Data arguments;
    for (auto [input, argument] :
         llvm::zip_equal(op->getOperands(), body.getArguments()))
      arguments.push_back(
          isSequence(input)
              ? applyDeclaredRank(n, getElement(n, input, position), argument)
              : n.getGraph().get(input));
    StepResults step;
    for (auto [sequence, x] :
         llvm::zip_equal(earlier, convertBlock(n, body, arguments)))
      step.results.push_back(append(n, sequence, x));
    return step;
  };
  Data results;
  for (Value result : op->getResults())
    results.push_back(makeList(n, result));
  if (!length.getConstant() || length.getOffset() > maxUnrolledLength)
    return giveData(n, buildLoop(n, length, 1, results, buildStep));
  for (int64_t position = 0; position < length.getOffset(); ++position)
    results = buildStep(position, results).results;
  return giveData(n, results);
}

void addSequences(Registry &ops) {
  constexpr llvm::StringLiteral rankLimit =
      "Where only the run knows the sequence's length or the position, the "
      "tensors' rank is at most 8.";
  ops.add<onnx::SequenceEmptyOp>([](Node &n, onnx::SequenceEmptyOp op) {
    return giveData(n, makeList(n, op));
  });
  ops.add<onnx::SequenceConstructOp>([](Node &n, onnx::SequenceConstructOp op) {
    auto tensors =
        llvm::map_to_vector(n.inputs(), std::mem_fn(&Tensor::getValue));
    return giveData(n, makeList(n, op, tensors));
  });
  ops.add<onnx::SequenceLengthOp>([](Node &n, onnx::SequenceLengthOp op) {
    Expr length = getLength(n, op.getInputSequence());
    return n.map({}, [&](const Index &) { return n.scalar(length); });
  });
  ops.add<onnx::SequenceAtOp>(lowerAt).condition(rankLimit);
  ops.add<onnx::SequenceInsertOp>(lowerInsert).anyRank().condition(rankLimit);
  ops.add<onnx::SequenceEraseOp>(lowerErase).condition(rankLimit);
  ops.add<onnx::SequenceMapOp>(lowerMap).condition(rankLimit);
  ops.add<onnx::SplitToSequenceOp>(lowerSplitToSequence).condition(rankLimit);
  ops.add<onnx::ConcatFromSequenceOp>(lowerConcatFromSequence);
}

} // namespace lapidary
