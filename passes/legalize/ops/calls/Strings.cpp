// The operators that need the texts of strings, which only the host has.

#include "passes/legalize/ops/calls/Strings.h"

#include "dialects/onnx/ContribOps.h"
#include "passes/legalize/core/Checks.h"
#include "passes/legalize/ops/Lowerings.h"
#include "passes/legalize/ops/calls/HostCalls.h"
#include "passes/legalize/ops/calls/Regex.h"
#include "runtime/include/lapidary.h"
#include "runtime/ops/payloads.h"

namespace lapidary {

/// The type in which the host reads or writes the digits of an `element`.
static int64_t getNumeralDtype(Type element) {
  if (isa<FloatType>(element))
    return element.isF64() ? LAPIDARY_FLOAT64 : LAPIDARY_FLOAT32;
  return element.isUnsignedInteger(64) ? LAPIDARY_UINT64 : LAPIDARY_INT64;
}

/// Calls a function that gives one element for each that it takes.
static Tensor mapOnHost(Node &n, StringRef function, Tensor x, int64_t from,
                        int64_t to) {
  return HostCall(n, function).input(x, from).output(x.shape(), to).make()[0];
}

Tensor formatNumbers(Node &n, Tensor x) {
  return mapOnHost(n, "formatNumbers", x, getNumeralDtype(x.getElementType()),
                   LAPIDARY_STRING);
}

Tensor parseNumbers(Node &n, Tensor x, Type element) {
  // "0.5" is true.
  return mapOnHost(n, "parseNumbers", x, LAPIDARY_STRING,
                   element.isInteger(1) ? LAPIDARY_FLOAT64
                                        : getNumeralDtype(element));
}

Tensor rankStrings(Node &n, Tensor x) {
  return mapOnHost(n, "rankStrings", x, LAPIDARY_STRING, LAPIDARY_INT64);
}

static Tensor lowerConcat(Node &n, onnx::StringConcatOp) {
  SmallVector<Tensor> operands = n.inputs();
  Shape shape = n.broadcastShapes(operands[0].shape(), operands[1].shape());
  HostCall call(n, "concatStrings");
  for (Tensor x : operands) {
    auto spread = [&](const Index &i) { return n.broadcastLoad(x, i); };
    call.input(llvm::equal(x.shape(), shape) ? x : n.map(shape, spread),
               LAPIDARY_STRING);
  }
  return call.output(shape, LAPIDARY_STRING).make()[0];
}

/// Cuts each string of `x` into pieces along a new last axis, which is as long
/// as `counter` says that the longest needs. Returns the pieces and the counts.
static Results cutStrings(Node &n, Tensor x, StringRef counter,
                          StringRef cutter,
                          function_ref<void(HostCall &)> addPayload) {
  auto make = [&](StringRef function, ArrayRef<Expr> shape, int64_t dtype) {
    HostCall call(n, function);
    addPayload(call.input(x, LAPIDARY_STRING).output(shape, dtype));
    return call.make()[0];
  };
  Tensor counts = make(counter, x.shape(), LAPIDARY_INT64);
  Tensor flat = n.reshape(counts, {counts.count()});
  Shape shape(x.shape());
  shape.push_back(n.dimension(n.size([&] {
    return max(n.reduce(nn::Combiner::Max, flat.shape(), flat), 0);
  })));
  return {make(cutter, shape, LAPIDARY_STRING), counts};
}

static Results lowerSplit(Node &n, onnx::StringSplitOp op) {
  return cutStrings(
      n, n.input(op.getX()), "countPieces", "splitStrings",
      [&](HostCall &call) {
        call.record(lapidary_split_payload{op.getMaxsplit().value_or(-1)})
            .bytes(op.getDelimiter().value_or(""));
      });
}

/// The automata of a Tokenizer, one after another, and whether they separate.
static std::pair<Automaton, bool> compilePatterns(Node &n,
                                                  onnx::MsTokenizerOp op) {
  // The runtime nests a call for each separator.
  constexpr size_t mostSeparators = 256;
  ArrayAttr separators = op.getSeparatorsAttr();
  SmallVector<StringRef> patterns = {op.getTokenexp().value_or("")};
  if (separators)
    patterns = llvm::to_vector(separators.getAsValueRange<StringAttr>());
  if (patterns.empty() || patterns.size() > mostSeparators ||
      (!separators && patterns[0].empty()))
    throw Rejection(
        llvm::formatv("it needs a tokenexp, or from 1 to {0} separators",
                      mostSeparators),
        "one regular expression can stand for many separators");
  // This makes a token of every character, line feeds too.
  if (patterns.size() == 1 && patterns[0] == (separators ? "" : "."))
    return {compileRegex("[\\s\\S]"), false};
  Automaton steps;
  for (StringRef pattern : patterns)
    llvm::append_range(steps, compileRegex(pattern));
  return {steps, separators != nullptr};
}

static Tensor lowerTokenizer(Node &n, onnx::MsTokenizerOp op) {
  Tensor x = n.input(op.getX());
  n.requireRank(x, 1, 2, "X");
  auto [steps, separates] = compilePatterns(n, op);
  lapidary_tokenize_payload payload{
      separates, op.getMark() != 0,
      requireAtLeast(n, "mincharnum", op.getMincharnum(), 1),
      n.intern(op.getPadValue())};
  return cutStrings(n, x, "countTokens", "tokenizeStrings",
                    [&](HostCall &call) {
                      call.record(payload).records(ArrayRef(steps));
                    })[0];
}

static Tensor lowerFullMatch(Node &n, onnx::RegexFullMatchOp op) {
  Tensor x = n.input(op.getX());
  Automaton steps = compileRegex(op.getPattern().value_or(""));
  return HostCall(n, "matchStrings")
      .input(x, LAPIDARY_STRING)
      .output(x.shape(), LAPIDARY_BOOL)
      .records(ArrayRef(steps))
      .make()[0];
}

static bool isTurkic(StringRef locale) {
  StringRef language = locale.take_until(
      [](char c) { return c == '_' || c == '-' || c == '.'; });
  return language.equals_insensitive("tr") || language.equals_insensitive("az");
}

static Tensor listStrings(Node &n, ArrayAttr texts) {
  SmallVector<int64_t> numbers;
  if (texts)
    for (StringRef text : texts.getAsValueRange<StringAttr>())
      numbers.push_back(n.intern(text));
  return n.constant(n.getI64TensorAttr(numbers));
}

static Tensor lowerNormalizer(Node &n, onnx::StringNormalizerOp op) {
  Tensor x = n.input(op.getX());
  n.requireRank(x, 1, 2, "X");
  if (x.rank() == 2)
    n.requireEqual(x.dim(0), 1, "a matrix of strings must have one row");
  StringRef action =
      requireOneOf(n, "case_change_action", op.getCaseChangeAction(),
                   {"LOWER", "UPPER", "NONE"});
  Tensor stopWords = listStrings(n, op.getStopwordsAttr());

  // If no string is left, the result is one that is empty.
  Shape shape(x.rank(), 1);
  shape.back() = max(x.dim(-1), 1);
  Results results = HostCall(n, "normalizeStrings")
                        .input(x, LAPIDARY_STRING)
                        .input(stopWords, LAPIDARY_STRING)
                        .output(shape, LAPIDARY_STRING)
                        .output({}, LAPIDARY_INT64)
                        .record(lapidary_normalize_payload{
                            action == "LOWER", action == "UPPER",
                            op.getIsCaseSensitive() != 0,
                            isTurkic(op.getLocale().value_or(""))})
                        .make();
  if (stopWords.dim(0) == 0)
    return results[0];
  shape.back() = max(n.sizes(results[1], "the number of strings")[0], 1);
  return n.view(results[0], shape, [](const Index &i) { return i; });
}

void addStrings(Registry &ops) {
  ops.add<onnx::MsTokenizerOp>(lowerTokenizer).condition(regexCondition);
  ops.add<onnx::RegexFullMatchOp>(lowerFullMatch).condition(regexCondition);
  ops.add<onnx::StringConcatOp>(lowerConcat);
  ops.add<onnx::StringSplitOp>(lowerSplit)
      .condition("With no delimiter, it splits at Unicode's white space.");
  ops.add<onnx::StringNormalizerOp>(lowerNormalizer)
      .condition("Case follows Unicode's simple mappings, of one character to "
                 "one, so ß has no upper case. `locale` matters only for the "
                 "dotted and the dotless i of Turkish and Azerbaijani.");
}

} // namespace lapidary
