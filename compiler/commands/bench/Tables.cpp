// A profile as text.

#include "compiler/Diagnostics.h"
#include "compiler/commands/bench/Profile.h"
#include "compiler/commands/bench/Timing.h"

#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace lapidary::bench {
namespace {

class Table {
public:
  /// Prints the heading. `subject` is what the rows stand for.
  Table(const Profile &profile, const Twine &title, StringRef subject,
        raw_ostream &os);

  void print(const Row &row, const Twine &name) const;
  /// Prints the costliest of `rows`, and then the sum of the others.
  void printCostliest(std::vector<Row> rows,
                      function_ref<std::string(const Row &)> getName) const;
  void printTotal() const { print(total, "total"); }

private:
  bool hasLimits;
  Row total;
  raw_ostream &os;
};

} // namespace

Table::Table(const Profile &profile, const Twine &title, StringRef subject,
             raw_ostream &os)
    : hasLimits(profile.machine.has_value()), os(os) {
  for (const Row &kernel : profile.steps)
    total.add(kernel);
  os << "\n"
     << title << ":\n      time   share  GFLOP/s    GB/s"
     << (hasLimits ? "  of limit  set by " : "") << "  launches  " << subject
     << "\n";
}

template <typename T> static double ratio(T amount, int64_t whole) {
  return whole == 0 ? 0
                    : static_cast<double>(amount) / static_cast<double>(whole);
}

void Table::print(const Row &row, const Twine &name) const {
  os << formatv(
      "{0,10} {1,7:P1} {2,8:f1} {3,7:f1}", formatTime(row.nanoseconds),
      ratio(row.nanoseconds, total.nanoseconds),
      ratio(row.flops, row.nanoseconds), ratio(row.bytes, row.nanoseconds));
  if (hasLimits)
    os << formatv("{0,10:P0}  {1,-7}",
                  ratio(row.leastNanoseconds, row.nanoseconds), row.bound);
  os << formatv("{0,10}  {1}\n", row.launches, printable(name.str()));
}

void Table::printCostliest(
    std::vector<Row> rows,
    function_ref<std::string(const Row &)> getName) const {
  constexpr size_t mostRows = 12;
  std::ranges::stable_sort(rows, std::greater(), &Row::nanoseconds);
  size_t shown = rows.size() > mostRows ? mostRows - 1 : rows.size();
  for (const Row &row : ArrayRef(rows).take_front(shown))
    print(row, getName(row));
  Row rest;
  for (const Row &row : drop_begin(rows, shown))
    rest.add(row);
  if (shown != rows.size())
    print(rest, Twine(rows.size() - shown) + " others");
}

static std::string getOperator(const Row &row) {
  return row.step->op.empty() ? "(no node)" : row.step->op;
}

void printSummary(const Profile &profile, raw_ostream &os) {
  std::map<std::string, Row> operators;
  for (const Row &kernel : profile.steps)
    operators.try_emplace(kernel.step->op, kernel.step)
        .first->second.add(kernel);
  std::vector<Row> rows;
  rows.reserve(operators.size());
  for (const auto &[op, row] : operators)
    rows.push_back(row);
  Table totals(profile, "by operator", "operator", os);
  totals.printCostliest(rows, getOperator);
  totals.printTotal();

  Table(profile, "costliest kernels", "operator: node", os)
      .printCostliest(profile.steps, [](const Row &row) {
        return getOperator(row) + ": " + getShortName(*row.step);
      });
}

void printSteps(const Profile &profile, raw_ostream &os) {
  Table table(profile, "all steps, in order", "operator: nodes", os);
  for (const Row &row : profile.steps)
    table.print(row, getOperator(row) + ": " + row.step->name);
}

} // namespace lapidary::bench
