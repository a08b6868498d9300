#include "dialects/target/Target.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace lapidary::target {

static ParseResult parseItem(AsmParser &parser, Tile &tile) {
  return failure(parser.parseInteger(tile.rows) || parser.parseKeyword("x") ||
                 parser.parseInteger(tile.vectors));
}

template <typename AttrT>
static ParseResult parseItem(AsmParser &parser, AttrT &attr) {
  return parser.parseAttribute(attr);
}

template <typename T>
static FailureOr<SmallVector<T>> parseList(AsmParser &parser) {
  SmallVector<T> items;
  if (parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, [&] {
        return parseItem(parser, items.emplace_back());
      }))
    return failure();
  return items;
}

static AsmPrinter &operator<<(AsmPrinter &printer, const Tile &tile) {
  return printer << tile.rows << " x " << tile.vectors;
}

template <typename T>
static void printList(AsmPrinter &printer, ArrayRef<T> items) {
  printer << '[';
  llvm::interleaveComma(items, printer,
                        [&](const T &item) { printer << item; });
  printer << ']';
}

} // namespace lapidary::target

#include "dialects/target/TargetDialect.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "dialects/target/TargetAttributes.cpp.inc"

namespace lapidary::target {
namespace {

/// Prints a description as a table at the top of the file, a line for each row.
struct Aliases : OpAsmDialectInterface {
  using OpAsmDialectInterface::OpAsmDialectInterface;

  AliasResult getAlias(Attribute attr, raw_ostream &os) const override {
    StringRef name =
        TypeSwitch<Attribute, StringRef>(attr)
            .Case<DotAttr, VariantAttr, MachineAttr>(
                [](auto known) { return decltype(known)::getMnemonic(); })
            .Default(StringRef());
    os << name;
    return name.empty() ? AliasResult::NoAlias : AliasResult::FinalAlias;
  }
};

using ErrorSink = function_ref<InFlightDiagnostic()>;

} // namespace

void TargetDialect::initialize() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "dialects/target/TargetAttributes.cpp.inc"
      >();
  addInterfaces<Aliases>();
}

LogicalResult TargetDialect::verifyOperationAttribute(Operation *op,
                                                      NamedAttribute attr) {
  if (attr.getName() != machineAttrName || !isa<ModuleOp>(op) ||
      !isa<MachineAttr>(attr.getValue()))
    return op->emitError() << "has " << attr.getName()
                           << ", but only a module has an attribute of this "
                              "dialect: a machine, as 'target.machine'";
  return success();
}

static LogicalResult
requirePositive(ErrorSink emitError,
                std::initializer_list<std::pair<StringRef, int64_t>> counts) {
  for (auto [name, count] : counts)
    if (count < 1)
      return emitError() << "'" << name << "' must be positive, but is "
                         << count;
  return success();
}

template <typename AttrT>
static LogicalResult requireOwnNames(ErrorSink emitError,
                                     ArrayRef<AttrT> items) {
  llvm::StringSet<> names;
  for (AttrT item : items)
    if (!names.insert(item.getName()).second)
      return emitError() << "the name '" << item.getName() << "' is used twice";
  return success();
}

LogicalResult DotAttr::verify(ErrorSink emitError, StringRef name, StringRef,
                              Type lhs, Type rhs, Type sum, int64_t rows,
                              int64_t columns, int64_t depth, int64_t group,
                              int64_t rate, ArrayRef<Tile> tiles,
                              int64_t unroll, bool) {
  if (failed(requirePositive(emitError, {{"rows", rows},
                                         {"columns", columns},
                                         {"depth", depth},
                                         {"group", group},
                                         {"rate", rate},
                                         {"unroll", unroll}})))
    return failure();
  if (!lhs != !sum || !rhs != !sum)
    return emitError() << "'" << name
                       << "' must have all of 'lhs', 'rhs' and 'sum', or none";
  if (depth % group != 0)
    return emitError() << "the depth of '" << name << "', " << depth
                       << ", is no multiple of its group, " << group;
  if (llvm::any_of(tiles,
                   [](Tile tile) { return tile.rows < 1 || tile.vectors < 1; }))
    return emitError() << "'" << name << "' has a tile that is empty";
  return success();
}

// The parameters have the names of the fields in the IR.
// NOLINTBEGIN(readability-identifier-naming)
LogicalResult VariantAttr::verify(ErrorSink emitError, StringRef name, int64_t,
                                  StringRef, bool, int64_t vector_bits,
                                  int64_t registers, bool, int64_t, bool,
                                  int64_t, bool, ArrayRef<DotAttr> dots) {
  if (vector_bits < 64 || !llvm::isPowerOf2_64(vector_bits))
    return emitError() << "'vector_bits' must be a power of two from 64 on, "
                          "but is "
                       << vector_bits;
  if (int64_t plain = llvm::count_if(dots, std::mem_fn(&DotAttr::isPlain));
      plain != 1)
    return emitError() << "'" << name
                       << "' must have one row with no types, but has "
                       << plain;
  // A row whose sums are more than a vector has registers of its own.
  for (DotAttr dot : dots)
    for (Tile tile : dot.getTiles())
      if ((dot.getRows() == 1 ||
           dot.getRows() * dot.getColumns() * 32 <= vector_bits) &&
          tile.rows * tile.vectors > registers)
        return emitError() << "a tile of " << tile.rows << " x " << tile.vectors
                           << " does not fit the " << registers
                           << " registers of '" << name << "'";
  return requireOwnNames(emitError, dots);
}

LogicalResult RatesAttr::verify(ErrorSink emitError, int64_t multiply_adds,
                                int64_t weights_read, int64_t values_moved) {
  return requirePositive(emitError, {{"multiply_adds", multiply_adds},
                                     {"weights_read", weights_read},
                                     {"values_moved", values_moved}});
}

LogicalResult MachineAttr::verify(ErrorSink emitError, StringRef, StringRef,
                                  StringRef, StringRef, int64_t panel_width,
                                  int64_t cache_line, int64_t, int64_t, bool,
                                  bool, RatesAttr, StringRef library,
                                  ArrayRef<VariantAttr> variants) {
  if (failed(requirePositive(emitError, {{"panel_width", panel_width},
                                         {"cache_line", cache_line}})))
    return failure();
  if (!llvm::is_contained({"off", "auto", "required"}, library))
    return emitError() << "'library' must be off, auto or required, but is '"
                       << library << "'";
  if (variants.empty())
    return emitError() << "a machine must have a variant";
  for (VariantAttr variant : variants)
    if (int64_t lanes = variant.getVectorBits() / 32; panel_width % lanes != 0)
      return emitError() << "a panel of " << panel_width
                         << " columns does not hold whole vectors of '"
                         << variant.getName() << "', which have " << lanes;
  for (VariantAttr variant : variants)
    for (DotAttr dot : variant.getDots())
      if (variant.getSharedBytes() == 0 && dot.getTiles().empty())
        return emitError()
               << "'" << dot.getName()
               << "' must have tiles, on a machine with no shared memory";
  // The variants share their weights.
  DenseMap<std::pair<Type, Type>, DotAttr> first;
  for (VariantAttr variant : variants)
    for (DotAttr dot : variant.getDots())
      if (DotAttr other = first.try_emplace({dot.getRhs(), dot.getSum()}, dot)
                              .first->second;
          other.getGroup() != dot.getGroup())
        return emitError() << "'" << other.getName() << "' and '"
                           << dot.getName()
                           << "' take the same weights, but in groups of "
                           << other.getGroup() << " and " << dot.getGroup();
  return requireOwnNames(emitError, variants);
}
// NOLINTEND(readability-identifier-naming)

template <typename AttrT>
static AttrT findByName(ArrayRef<AttrT> items, StringRef name) {
  const auto *found =
      llvm::find_if(items, [&](AttrT item) { return item.getName() == name; });
  return found == items.end() ? AttrT() : *found;
}

int64_t VariantAttr::getLanes(Type type) const {
  return getVectorBits() / std::max(32U, type.getIntOrFloatBitWidth());
}

DotAttr VariantAttr::findDot(StringRef name) const {
  return findByName(getDots(), name);
}

VariantAttr VariantAttr::withDots(ArrayRef<DotAttr> dots) const {
  return get(getContext(), getName(), getLevel(), getCpu(), getExtends(),
             getVectorBits(), getRegisters(), getConvertsHalf(),
             getSharedBytes(), getCopiesAsync(), getCluster(), getOverlaps(),
             dots);
}

std::string VariantAttr::getDotFeatures() const {
  SmallVector<std::string> features;
  for (DotAttr dot : getDots())
    if (!dot.getFeature().empty())
      features.push_back("+" + dot.getFeature().str());
  return llvm::join(features, ",");
}

VariantAttr MachineAttr::findVariant(StringRef name) const {
  return findByName(getVariants(), name);
}

SmallVector<DotAttr> MachineAttr::getDots(Type type) const {
  llvm::SmallSetVector<DotAttr, 4> dots;
  for (VariantAttr variant : getVariants())
    for (DotAttr dot : variant.getDots())
      if (dot.getSum() == type)
        dots.insert(dot);
  return llvm::to_vector(dots);
}

DotAttr findFastestRow(VariantAttr variant, Type weight) {
  auto suits = [&](DotAttr row) {
    if (!weight || row.isPlain())
      return !weight && row.isPlain();
    // The weights' bytes suit a row for 7 bits too.
    return weight.isInteger(8) ? row.getLhs().isInteger(8)
                               : row.getRhs() == weight;
  };
  DotAttr best;
  for (DotAttr row : llvm::make_filter_range(variant.getDots(), suits))
    if (!best || row.getRate() > best.getRate())
      best = row;
  return best;
}

DotAttr findWordRow(VariantAttr variant) {
  DotAttr row =
      findFastestRow(variant, IntegerType::get(variant.getContext(), 16));
  return row && row.getRate() > findFastestRow(variant).getRate() ? row
                                                                  : nullptr;
}

MachineAttr getMachine(Operation *op) {
  for (; op; op = op->getParentOp())
    if (isa<ModuleOp>(op))
      return op->getAttrOfType<MachineAttr>(TargetDialect::machineAttrName);
  return {};
}

} // namespace lapidary::target
