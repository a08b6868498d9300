// TfIdfVectorizer. The pool is a trie, and all n-grams of the input go down it
// together, one level at a time.

#include "passes/legalize/ops/ml/Ngrams.h"

#include "passes/legalize/core/Checks.h"
#include "passes/legalize/core/Vectors.h"
#include "passes/legalize/ops/ml/Lookup.h"
#include "passes/legalize/ops/movement/Scatters.h"

#include "mlir/IR/TypeUtilities.h"

#include <map>

namespace lapidary {
namespace {

/// Distinct integers, numbered as they are first seen.
struct Numbering {
  int64_t add(int64_t key) {
    auto [entry, isNew] = numbers.try_emplace(key, std::ssize(keys));
    if (isNew)
      keys.push_back(key);
    return entry->second;
  }

  Integers keys;
  std::map<int64_t, int64_t> numbers;
};

/// The prefixes of one length that the n-grams have.
struct Level {
  /// A prefix's key joins the numbers of its last token and of the prefix
  /// before.
  Numbering prefixes;
  /// For each prefix, its column if it is an n-gram, or else the spare column.
  Integers columns;
};

struct Trie {
  Trie(Node &n, onnx::TfIdfVectorizerOp op, int64_t spareColumn);

  Numbering tokens;
  SmallVector<Level> levels;
  /// It is above the number of every token, an unknown one too.
  int64_t radix;

private:
  void add(ArrayRef<int64_t> gram, int64_t column, int64_t spareColumn);
};

} // namespace

void Trie::add(ArrayRef<int64_t> gram, int64_t column, int64_t spareColumn) {
  levels.resize(gram.size());
  int64_t prefix = 0;
  for (auto [level, token] : llvm::zip_equal(levels, gram)) {
    prefix = level.prefixes.add(prefix * radix + tokens.add(token));
    level.columns.resize(level.prefixes.keys.size() + 1, spareColumn);
  }
  levels.back().columns[prefix] = column;
}

Trie::Trie(Node &n, onnx::TfIdfVectorizerOp op, int64_t spareColumn) {
  requireStringsFor(n, getElementTypeOrSelf(op.getX()), "pool_strings",
                    op.getPoolStrings());
  Integers pool = readIntegers(n, op.getPoolInt64s(), op.getPoolStrings());
  radix = std::ssize(pool) + 1;
  int64_t shortest =
      requireAtLeast(n, "min_gram_length", op.getMinGramLength(), 1);
  int64_t longest =
      requireAtLeast(n, "max_gram_length", op.getMaxGramLength(), shortest);
  Integers starts(op.getNgramCounts());
  requireBelow(n, "ngram_counts", starts, std::ssize(pool) + 1);
  starts.push_back(std::ssize(pool));

  ArrayRef<int64_t> columns = op.getNgramIndexes();
  size_t count = 0;
  for (int64_t length = 1; length < std::ssize(starts); ++length) {
    int64_t begin = starts[length - 1], end = starts[length];
    if (end < begin || (end - begin) % length != 0)
      n.reject("'ngram_counts' puts the {0}-grams from {1} to {2}, which is no "
               "whole number of them",
               length, begin, end);
    for (; begin < end; begin += length, ++count)
      if (length >= shortest && length <= longest && count < columns.size())
        add(ArrayRef(pool).slice(begin, length), columns[count], spareColumn);
  }
  requireLength(n, "ngram_indexes", columns.size(), count);
}

/// How often each row of `x` has each n-gram: `[rows, width + 1, 1]`.
static Tensor countNgrams(Node &n, onnx::TfIdfVectorizerOp op, Tensor x,
                          int64_t width) {
  Trie trie(n, op, width);
  Expr rows = x.dim(0), length = x.dim(1);
  Expr skips = min(
      requireAtLeast(n, "max_skip_count", op.getMaxSkipCount(), 0) + 1, length);
  Tensor tokens = lookUp(n, x, trie.tokens.keys);
  auto fill = [&](ArrayRef<Expr> shape, int64_t value) {
    return n.map(shape, [&](const Index &) { return n.scalar(value); });
  };
  Tensor counts = fill({rows, width + 1, 1}, 0);
  // For each skip and start, the prefix so far. An unknown one, or an unknown
  // token, makes keys that are unknown in turn.
  Tensor prefixes = fill({rows, 1, length}, 0);
  for (auto [depth, level] : llvm::enumerate(trie.levels)) {
    Shape shape = {rows, depth == 0 ? 1 : skips, length};
    Tensor keys = n.map(shape, [&](const Index &i) {
      Expr last = i[2] + (i[1] + 1) * depth;
      return n.broadcastLoad(prefixes, i) * trie.radix +
             tokens.padded({i[0], last}, 1, n.scalar(trie.radix - 1));
    });
    prefixes = lookUp(n, keys, level.prefixes.keys);
    Shape line = {rows, shape[1] * length, 1};
    Tensor columns = readAt(n, makeTable(n, level.columns), prefixes);
    counts =
        Scatter{n.reshape(columns, line), fill(line, 1), std::plus<Scalar>()}
            .into(n, counts);
  }
  return counts;
}

Tensor lowerTfIdfVectorizer(Node &n, onnx::TfIdfVectorizerOp op) {
  StringRef mode =
      requireOneOf(n, "mode", op.getMode(), {"TF", "IDF", "TFIDF"});
  ArrayRef<int64_t> columns = op.getNgramIndexes();
  requireBelow(n, "ngram_indexes", columns, INT32_MAX);
  int64_t width = columns.empty() ? 0 : *llvm::max_element(columns) + 1;
  Tensor x = n.input(op.getX());
  n.requireRank(x, 0, 2, "X");
  Expr rows = x.rank() == 2 ? x.dim(0) : 1;
  Tensor counts = countNgrams(
      n, op, n.reshape(x, {rows, x.rank() == 0 ? 1 : x.dim(-1)}), width);

  std::optional<Tensor> weights;
  if (Reals given = readReals(n, op.getWeights());
      mode != "TF" && !given.empty()) {
    requireLength(n, "weights", given.size(), columns.size());
    weights = scatterFlat(n, makeTable(n, columns),
                          makeTable(n, given, n.getF32Type()))
                  .intoZeros(n, width);
  }
  Tensor y = n.map({rows, width}, [&](const Index &i) {
    Scalar count = counts({i[0], i[1], 0});
    Scalar value = (mode == "IDF" ? min(count, 1) : count).to(n.getF32Type());
    return weights ? value * (*weights)({0, i[1], 0}) : value;
  });
  return x.rank() == 2 ? y : n.reshape(y, {width});
}

} // namespace lapidary
