#include "passes/legalize/flow/Packing.h"

#include "passes/legalize/core/Graph.h"
#include "passes/legalize/core/Vectors.h"
#include "passes/legalize/core/Views.h"

namespace lapidary {

Tensor makeTable(Node &n, const Expr &length,
                 function_ref<SmallVector<Scalar>(const Expr &row)> describe) {
  return n.map({length, tableWidth}, [&](const Index &i) {
    SmallVector<Scalar> row = describe(i[0]);
    row.insert(row.begin() + rankColumn, n.scalar(std::ssize(row) - 1));
    return select(n.scalar(i[1]) < row.size(), pick(n, i[1], row), n.scalar(1));
  });
}

/// The row of a tensor of either kind.
static Tensor makeRow(Node &n, const Expr &offset, const Datum &x) {
  Shape row(tableWidth, 1);
  row[offsetColumn] = offset;
  SmallVector<Pattern, 0> patterns = getPatterns(n, x);
  row[rankColumn] = x.kind == Datum::Plain ? std::ssize(patterns[0]) : x.extent;
  for (const Pattern &pattern : patterns) {
    Expr applies = isEqual(row[rankColumn], std::ssize(pattern));
    for (auto [dim, size] : llvm::enumerate(pattern))
      row[sizeColumn + dim] += applies * (*size - 1);
  }
  return n.reshape(makeSizes(n, row), {1, tableWidth});
}

Datum packSlices(Node &n, Tensor stack, Type element) {
  Datum sequence{Datum::Packed, 1};
  sequence.tensors = {flatten(n, stack.getValue(), element).getValue()};
  sequence.element = element;
  sequence.extent = stack.dim(0);
  sequence.patterns = {getPattern(n, stack.shape().drop_front())};
  return sequence;
}

Datum pack(Node &n, const Datum &sequence) {
  if (sequence.kind == Datum::Packed)
    return sequence;
  if (sequence.packed) {
    Datum packed = *sequence.packed;
    packed.present = sequence.present;
    return packed;
  }
  Datum packed{
      Datum::Packed,    sequence.present,     {},
      sequence.element, sequence.getLength(), getPatterns(n, sequence)};
  bool hasTable = !getUniformShape(packed);
  SmallVector<Tensor> parts = {n.zeros({0}, sequence.element)}, rows;
  Expr offset;
  for (Value tensor : sequence.tensors) {
    parts.push_back(flatten(n, tensor, sequence.element));
    if (hasTable)
      rows.push_back(makeRow(n, offset, Datum::plain(n.tensor(tensor))));
    offset += parts.back().count();
  }
  packed.tensors.push_back(n.concat(parts, 0).getValue());
  if (hasTable)
    packed.tensors.push_back(n.concat(rows, 0).getValue());
  return packed;
}

Datum packInput(Node &n, Value sequence) {
  Scope &home = *n.getGraph().getScope().findScope(
      [&](const Scope &scope) { return scope.values.contains(sequence); });
  Graph::Within within(n, home);
  Datum &given = home.values[sequence];
  if (given.kind == Datum::List && !given.packed)
    given.packed = std::make_shared<const Datum>(pack(n, given));
  return pack(n, given);
}

std::optional<Shape> getUniformShape(const Datum &sequence) {
  if (sequence.patterns.size() > 1)
    return std::nullopt;
  return sequence.patterns.empty() ? Shape()
                                   : getKnownShape(sequence.patterns.front());
}

Tensor getTable(Node &n, const Datum &sequence) {
  std::optional<Shape> shape = getUniformShape(sequence);
  if (!shape)
    return n.tensor(sequence.tensors[1]);
  return makeTable(n, sequence.extent, [&](const Expr &position) {
    SmallVector<Scalar> row = {n.scalar(position * product(*shape))};
    for (const Expr &size : *shape)
      row.push_back(n.scalar(size));
    return row;
  });
}

void setPatterns(Node &n, Datum &sequence, ArrayRef<Pattern> patterns) {
  Datum old = sequence;
  sequence.patterns.assign(patterns.begin(), patterns.end());
  if (getUniformShape(old) && !getUniformShape(sequence))
    sequence.tensors.push_back(getTable(n, old).getValue());
}

/// Brings the first `count` columns of a row to the host, all at once.
static Shape readRow(Node &n, const Datum &sequence, const Expr &position,
                     int64_t count) {
  Tensor row = n.view(getTable(n, sequence), {count},
                      [&](const Index &i) { return Index{position, i[0]}; });
  return llvm::map_to_vector<4>(n.sizes(row, "sequence"),
                                [&](const Expr &e) { return n.dimension(e); });
}

static Shape complete(const Pattern &pattern, ArrayRef<Expr> row) {
  Shape shape;
  for (auto [dim, size] : llvm::enumerate(pattern))
    shape.push_back(size.value_or(row[sizeColumn + dim]));
  return shape;
}

Shape readShape(Node &n, const Datum &sequence, const Expr &position,
                const Pattern &pattern) {
  if (std::optional<Shape> shape = getKnownShape(pattern))
    return *shape;
  return complete(pattern, readRow(n, sequence, position,
                                   sizeColumn + std::ssize(pattern)));
}

Datum getPackedElement(Node &n, const Datum &sequence, const Expr &position) {
  if (sequence.patterns.empty())
    n.reject("the sequence is empty");
  Tensor data = n.tensor(sequence.tensors[0]);
  auto cut = [&](const Expr &offset, ArrayRef<Expr> shape) {
    return Datum::plain(n.view(data, shape, [&](const Index &i) {
      return Index{offset + linearize(i, shape)};
    }));
  };
  if (std::optional<Shape> shape = getUniformShape(sequence))
    return cut(position * product(*shape), *shape);

  Shape row = readRow(n, sequence, position,
                      sizeColumn + std::ssize(sequence.patterns.back()));
  if (sequence.patterns.size() == 1)
    return cut(row[offsetColumn], complete(sequence.patterns.front(), row));
  Datum x = cut(row[offsetColumn],
                n.dimension(product(ArrayRef(row).drop_front(sizeColumn))));
  x.kind = Datum::Unranked;
  x.extent = row[rankColumn];
  for (const Pattern &pattern : sequence.patterns) {
    Shape shape = complete(pattern, row);
    x.patterns.emplace_back(shape.begin(), shape.end());
  }
  return x;
}

/// Where the tensor at `position` starts, which may be one past the last.
static Expr getOffset(Node &n, const Datum &sequence, const Expr &position) {
  Expr total = nn::getShape(sequence.tensors[0]).front();
  if (position == 0 || position == sequence.extent)
    return position == 0 ? 0 : total;
  if (std::optional<Shape> shape = getUniformShape(sequence))
    return position * product(*shape);
  Tensor table = getTable(n, sequence);
  return n.dimension(n.size([&] {
    return table.padded({position, offsetColumn}, 0, n.scalar(total));
  }));
}

/// The slices `[begin, end)` of `x` along its first axis.
static Tensor getRange(Node &n, Tensor x, const Expr &begin, const Expr &end) {
  return begin == 0 && end == x.dim(0)
             ? x
             : sliceAxis(n, x, 0, begin, n.dimension(end - begin));
}

/// Replaces the tensors at `[begin, end)` by `x`, or by none if that is null.
static Datum replace(Node &n, Datum sequence, const Expr &begin,
                     const Expr &end, const Datum *x) {
  Expr from = getOffset(n, sequence, begin);
  Expr to = begin == end ? from : getOffset(n, sequence, end);
  Tensor data = n.tensor(sequence.tensors[0]);
  SmallVector<Tensor> parts = {getRange(n, data, 0, from)};
  Expr shift = from - to;
  if (x) {
    parts.push_back(flatten(n, x->tensors[0], sequence.element));
    shift += parts.back().count();
  }
  parts.push_back(getRange(n, data, to, data.dim(0)));
  sequence.tensors[0] = n.concat(parts, 0).getValue();

  if (!getUniformShape(sequence)) {
    Tensor table = getTable(n, sequence);
    Expr length = table.dim(0);
    bool reachesEnd = end == sequence.extent;
    parts = {getRange(n, table, 0, reachesEnd ? length - end + begin : begin)};
    if (x)
      parts.push_back(makeRow(n, from, *x));
    Tensor rest = getRange(n, table, reachesEnd ? length : end, length);
    parts.push_back(n.map(rest.shape(), [&](const Index &i) {
      return rest(i) + n.scalar(isEqual(i[1], offsetColumn) * shift);
    }));
    sequence.tensors[1] = n.concat(parts, 0).getValue();
  }
  sequence.extent = n.dimension(sequence.extent + begin - end + (x ? 1 : 0));
  return sequence;
}

Datum insertPacked(Node &n, Datum sequence, const Expr &position,
                   const Datum &x) {
  SmallVector<Pattern, 0> patterns = sequence.patterns;
  mergePatterns(patterns, getPatterns(n, x));
  setPatterns(n, sequence, patterns);
  return replace(n, std::move(sequence), position, position, &x);
}

Datum erasePacked(Node &n, Datum sequence, const Expr &position) {
  if (sequence.patterns.empty())
    n.reject("the sequence is empty");
  return replace(n, std::move(sequence), position, position + 1, nullptr);
}

} // namespace lapidary
