#include "compiler/commands/OperatorTables.h"

#include "compiler/Backends.h"
#include "compiler/import/gradients/Rules.h"
#include "compiler/import/nodes/Schemas.h"
#include "passes/legalize/AllLowerings.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

using llvm::formatv;
namespace json = llvm::json;

namespace lapidary {
namespace {

/// A short name for element types that schemas tend to allow together.
struct TypeGroup {
  StringRef name;
  std::vector<StringRef> members;
};

} // namespace

/// A group may be made of those before it.
static const std::vector<TypeGroup> typeGroups = {
    {"floats", {"bfloat16", "float16", "float32", "float64"}},
    {"integers",
     {"int8", "int16", "int32", "int64", "uint8", "uint16", "uint32",
      "uint64"}},
    {"complex", {"complex64", "complex128"}},
    {"float8",
     {"float8e4m3fn", "float8e4m3fnuz", "float8e5m2", "float8e5m2fnuz"}},
    {"float6", {"float6e2m3", "float6e3m2"}},
    {"narrow",
     {"float8", "float8e8m0", "float4e2m1", "int4", "uint4", "int2", "uint2"}},
    {"common", {"floats", "integers", "complex", "bool", "string"}},
};

static std::string abbreviateElements(SmallVector<StringRef> elements) {
  for (const TypeGroup &group : typeGroups) {
    auto isMember = [&](StringRef type) {
      return llvm::is_contained(group.members, type);
    };
    if (llvm::count_if(elements, isMember) != std::ssize(group.members))
      continue;
    *llvm::find_if(elements, isMember) = group.name;
    llvm::erase_if(elements, isMember);
  }
  return llvm::join(elements, ", ");
}

/// Returns a list such as "floats, bool, sequence<floats, bool>".
static std::string abbreviate(ArrayRef<std::string> types) {
  std::map<StringRef, SmallVector<StringRef>> byContainer;
  for (StringRef type : types) {
    if (type.contains("map<")) {
      byContainer[""].push_back(type);
      continue;
    }
    StringRef container = type.take_front(type.rfind('<') + 1);
    byContainer[container].push_back(
        type.drop_front(container.size()).rtrim('>'));
  }
  SmallVector<std::string> parts;
  for (const auto &[container, elements] : byContainer)
    parts.push_back(container.str() + abbreviateElements(elements) +
                    std::string(container.count('<'), '>'));
  return llvm::join(parts, ", ");
}

static std::string describeRange(int64_t first, int64_t last) {
  return std::to_string(first) +
         (first == last ? "" : "-" + std::to_string(last));
}

/// Returns the opsets in which the operator compiles, as in "1-27".
static std::string describeOpsets(const Operator &op) {
  SmallVector<std::pair<int64_t, int64_t>> runs;
  for (const OperatorForm &form : op.forms) {
    if (!form.compiles)
      continue;
    if (runs.empty() || runs.back().second + 1 != form.firstOpset)
      runs.emplace_back(form.firstOpset, 0);
    runs.back().second = form.lastOpset;
  }
  SmallVector<std::string> ranges;
  for (auto [first, last] : runs)
    ranges.push_back(describeRange(first, last));
  return ranges.empty() ? "none" : llvm::join(ranges, ", ");
}

static ArrayRef<std::string> getConditions(const Operator &op) {
  const Registry::Entry *entry =
      getAllLowerings().find(op.forms.back().loweredAs);
  return entry ? ArrayRef(entry->conditions) : ArrayRef<std::string>();
}

/// Returns sentences on how the operator compiles, or on why it does not.
static SmallVector<std::string> getNotes(const Operator &op) {
  if (!op.limitation.empty())
    return {"Rejected: " + op.limitation + "."};
  SmallVector<std::string> notes;
  if (op.origin == Operator::Origin::Retired)
    notes.emplace_back("Once experimental.");
  if (op.origin == Operator::Origin::OnnxRuntime && op.domain.empty())
    notes.emplace_back("ONNX Runtime's own.");
  if (!op.successor.empty())
    notes.push_back("Compiled as " + op.successor + ".");
  if (op.forms.back().loweredAs.empty())
    notes.emplace_back("Expanded into other operators.");
  if (importer::isGradient(op.domain, op.name))
    notes.push_back("It differentiates " + importer::listRules() + ".");
  llvm::append_range(notes, getConditions(op));
  return notes;
}

static std::string describe(const TypeParameter &parameter) {
  return llvm::join(parameter.values, ", ") + ": " +
         abbreviate(parameter.types);
}

static void printLegend(raw_ostream &os, const char *format) {
  for (const TypeGroup &group : typeGroups)
    os << formatv(format, group.name, llvm::join(group.members, ", "));
}

void printOverview(ArrayRef<Operator> operators, raw_ostream &os) {
  const char *row = "{0,-48}{1,-8}{2,-23}{3}\n";
  os << formatv(row, "OPERATOR", "OPSETS", "TARGETS",
                "TYPES OF THE FIRST INPUT, IN THE NEWEST OPSET");
  for (const Operator &op : operators) {
    const OperatorForm &form = op.forms.back();
    os << formatv(row, op.qualifiedName, describeOpsets(op),
                  form.compiles ? llvm::join(listTargets(), ", ") : "none",
                  form.compiles ? abbreviate(form.parameters.front().types)
                                : "none");
  }
  os << "\n";
  printLegend(os, "{0,-10}{1}\n");
}

void printDetails(ArrayRef<Operator> operators, raw_ostream &os) {
  for (const Operator &op : operators) {
    os << op.qualifiedName << "\n";
    if (op.limitation.empty())
      os << "  targets: " << llvm::join(listTargets(), ", ") << "\n";
    for (const OperatorForm &form : op.forms) {
      os << "  opset " << describeRange(form.firstOpset, form.lastOpset)
         << (form.compiles ? "\n" : ": does not compile\n");
      for (const TypeParameter &parameter : form.parameters)
        os << "    " << llvm::join(parameter.values, ", ") << ": "
           << llvm::join(parameter.types, ", ") << "\n";
    }
    for (const std::string &note : getNotes(op))
      os << "  " << note << "\n";
  }
}

static json::Value toJson(const OperatorForm &form) {
  json::Array parameters;
  for (const TypeParameter &parameter : form.parameters)
    parameters.push_back(
        json::Object{{"values", parameter.values}, {"types", parameter.types}});
  json::Object entry = form.signature;
  entry["first_opset"] = form.firstOpset;
  entry["last_opset"] = form.lastOpset;
  entry["targets"] = form.compiles ? json::Array(listTargets()) : json::Array();
  entry["parameters"] = std::move(parameters);
  return entry;
}

void printJson(ArrayRef<Operator> operators, raw_ostream &os) {
  json::Array entries;
  for (const Operator &op : operators) {
    json::Array forms;
    for (const OperatorForm &form : op.forms)
      forms.push_back(toJson(form));
    entries.push_back(json::Object{{"domain", op.domain},
                                   {"name", op.name},
                                   {"forms", std::move(forms)},
                                   {"notes", json::Array(getNotes(op))}});
  }
  os << formatv("{0:2}\n", json::Value(std::move(entries)));
}

/// Escapes what Markdown would take for a tag or for the end of a cell.
static std::string makeCell(ArrayRef<std::string> lines, StringRef separator) {
  std::string cell;
  llvm::ListSeparator between(separator);
  for (const std::string &line : lines) {
    cell += StringRef(between);
    bool isCode = false;
    for (char character : line) {
      isCode ^= character == '`';
      if (character == '|' || (character == '<' && !isCode))
        cell += '\\';
      cell += character;
    }
  }
  return cell;
}

static constexpr StringRef introduction = R"(# Operators

<!-- Generated: lapidary ops --markdown > docs/operators.md -->

Each operator below compiles for x86-64, AArch64 and CUDA, with static or dynamic shapes, unless its
notes say otherwise. The types are those of its newest opset; `lapidary ops OP` lists those of each.
`lapidary check MODEL` says whether a model compiles, and lists all that stands in the way.
[Models](models.md) covers old opsets, functions and operators of your own.

| short name | element types |
|---|---|
)";

void printMarkdown(ArrayRef<Operator> operators, raw_ostream &os) {
  os << introduction;
  printLegend(os, "| {0} | {1} |\n");
  std::optional<StringRef> domain;
  for (const Operator &op : operators) {
    if (std::exchange(domain, op.domain) != op.domain)
      os << "\n## " << (op.domain.empty() ? "ai.onnx" : op.domain)
         << "\n\n| operator | opsets | types | notes |\n|---|---|---|---|\n";
    SmallVector<std::string> types;
    for (const TypeParameter &parameter : op.forms.back().parameters)
      types.push_back(describe(parameter));
    os << formatv("| {0} | {1} | {2} | {3} |\n", op.name, describeOpsets(op),
                  makeCell(types, "<br>"), makeCell(getNotes(op), " "));
  }
}

} // namespace lapidary
