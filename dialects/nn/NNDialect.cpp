// Registration and syntax of the `nn` dialect.

#include "dialects/nn/Sizes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/DialectImplementation.h"
#include "mlir/Interfaces/FoldInterfaces.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/ADT/TypeSwitch.h"

namespace lapidary::nn {

static ParseResult parseExpr(AsmParser &parser, Expr &sum);

static ParseResult parseFactor(AsmParser &parser, Expr &factor) {
  APInt number;
  if (OptionalParseResult parsed = parser.parseOptionalInteger(number);
      parsed.has_value()) {
    factor = number.sextOrTrunc(64).getSExtValue();
    return *parsed;
  }
  SMLoc location = parser.getCurrentLocation();
  StringRef word;
  if (parser.parseKeyword(&word))
    return failure();

  unsigned id = 0;
  size_t variable = StringRef("svdx").find(word.front());
  if (variable != StringRef::npos && !word.drop_front().getAsInteger(10, id)) {
    factor = Expr(Atom{static_cast<Atom::Kind>(variable), id});
    return success();
  }
  Expr lhs, rhs;
  if (!llvm::is_contained({"div", "min", "max", "broadcast"}, word))
    return parser.emitError(location, "unknown name '") << word << "'";
  if (parser.parseLParen() || parseExpr(parser, lhs) || parser.parseComma() ||
      parseExpr(parser, rhs) || parser.parseRParen())
    return failure();
  factor = llvm::StringSwitch<Expr>(word)
               .Case("div", floorDiv(lhs, rhs))
               .Case("min", min(lhs, rhs))
               .Case("max", max(lhs, rhs))
               .Default(broadcast(lhs, rhs));
  return success();
}

static ParseResult parseExpr(AsmParser &parser, Expr &sum) {
  sum = 0;
  bool negative = succeeded(parser.parseOptionalMinus());
  do {
    Expr term = negative ? -1 : 1;
    do {
      Expr factor;
      if (parseFactor(parser, factor))
        return failure();
      term *= factor;
    } while (succeeded(parser.parseOptionalStar()));
    sum += term;
    negative = succeeded(parser.parseOptionalMinus());
  } while (negative || succeeded(parser.parseOptionalPlus()));
  return success();
}

static void printExpr(AsmPrinter &printer, const Expr &expr) {
  printer.getStream() << expr;
}

ParseResult parseExpr(AsmParser &parser, ExprAttr &attr) {
  Expr expr;
  if (parseExpr(parser, expr))
    return failure();
  attr = ExprAttr::get(parser.getContext(), expr);
  return success();
}

void printExpr(AsmPrinter &printer, Operation *, ExprAttr attr) {
  printExpr(printer, attr.getValue());
}

static ParseResult parseExprList(AsmParser &parser, ExprList &exprs) {
  return parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, [&] {
    return parseExpr(parser, exprs.emplace_back());
  });
}

static void printExprList(AsmPrinter &printer, ArrayRef<Expr> exprs) {
  printer << toString(exprs);
}

/// Parses `s0<min 1, max 8, typical 4>`, where either bound may be left out.
static ParseResult parseSizeSymbol(AsmParser &parser, SizeSymbol &symbol) {
  SMLoc location = parser.getCurrentLocation();
  Expr name;
  if (parseFactor(parser, name))
    return failure();
  const Atom *atom = name.getAtom();
  if (!atom || !atom->isSymbol())
    return parser.emitError(location, "expected a symbol to define, but got '")
           << name.str() << "'";
  symbol = {atom->kind, atom->id, getWidestRange(atom->kind)};
  auto parseBound = [&](StringRef word, int64_t &bound) -> ParseResult {
    return failure(succeeded(parser.parseOptionalKeyword(word)) &&
                   (parser.parseInteger(bound) || parser.parseComma()));
  };
  return failure(parser.parseLess() || parseBound("min", symbol.range.min) ||
                 parseBound("max", symbol.range.max) ||
                 parser.parseKeyword("typical") ||
                 parser.parseInteger(symbol.typical) || parser.parseGreater());
}

static void printSizeSymbol(AsmPrinter &printer, const SizeSymbol &symbol) {
  SizeRange widest = getWidestRange(symbol.kind);
  printer.getStream() << symbol.getExpr() << '<';
  if (symbol.range.min != widest.min)
    printer << "min " << symbol.range.min << ", ";
  if (symbol.range.max != widest.max)
    printer << "max " << symbol.range.max << ", ";
  printer << "typical " << symbol.typical << '>';
}

static ParseResult parseSize(AsmParser &parser, SizeAttr &attr) {
  SizeSymbol symbol{};
  if (parseSizeSymbol(parser, symbol))
    return failure();
  attr = SizeAttr::get(parser.getContext(), symbol);
  return success();
}

static void printSize(AsmPrinter &printer, Operation *, SizeAttr attr) {
  printSizeSymbol(printer, attr.getValue());
}

static ParseResult parseSizeList(AsmParser &parser,
                                 SmallVector<SizeSymbol> &symbols) {
  return parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, [&] {
    return parseSizeSymbol(parser, symbols.emplace_back());
  });
}

static void printSizeList(AsmPrinter &printer, ArrayRef<SizeSymbol> symbols) {
  printer << '[';
  llvm::interleaveComma(symbols, printer, [&](const SizeSymbol &symbol) {
    printSizeSymbol(printer, symbol);
  });
  printer << ']';
}

static ParseResult parseIndices(OpAsmParser &parser, ExprListAttr &indices) {
  ExprList exprs;
  if (parseExprList(parser, exprs))
    return failure();
  indices = ExprListAttr::get(parser.getContext(), exprs);
  return success();
}

static void printIndices(OpAsmPrinter &printer, LoadOp, ExprListAttr indices) {
  printExprList(printer, indices.getValue());
}

static ParseResult
parseGuards(OpAsmParser &parser, ExprListAttr &guards,
            std::optional<OpAsmParser::UnresolvedOperand> &padding) {
  ExprList exprs;
  if (succeeded(parser.parseOptionalKeyword("if")) &&
      (parseExprList(parser, exprs) || parser.parseKeyword("else") ||
       parser.parseOperand(padding.emplace())))
    return failure();
  guards = ExprListAttr::get(parser.getContext(), exprs);
  return success();
}

static void printGuards(OpAsmPrinter &printer, LoadOp, ExprListAttr guards,
                        Value padding) {
  if (padding)
    printer << " if " << toString(guards.getValue()) << " else " << padding;
}

// The padding has the type of the result, so its own is not written.
static ParseResult
parsePaddingType(OpAsmParser &,
                 const std::optional<OpAsmParser::UnresolvedOperand> &padding,
                 Type result, Type &type) {
  type = padding ? result : Type();
  return success();
}

static void printPaddingType(OpAsmPrinter &, LoadOp, Value, Type, Type) {}

namespace {

/// `func.func` has no other hook through which a dialect can verify it whole.
struct FunctionSizes
    : SymbolUserOpInterface::ExternalModel<FunctionSizes, func::FuncOp> {
  LogicalResult verifySymbolUses(Operation *function,
                                 SymbolTableCollection &) const {
    return verifySizes(function);
  }
};

/// Keeps upstream's folder from moving a formula's constants out of it.
struct ConstantsStay : DialectFoldInterface {
  using DialectFoldInterface::DialectFoldInterface;
  bool shouldMaterializeInto(Region *region) const final {
    return isa<MapOp, RoutineOp>(region->getParentOp());
  }
};

} // namespace

} // namespace lapidary::nn

#include "dialects/nn/NNDialect.cpp.inc"
#include "dialects/nn/NNEnums.cpp.inc"
#include "dialects/nn/NNInterfaces.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "dialects/nn/NNAttributes.cpp.inc"
#define GET_TYPEDEF_CLASSES
#include "dialects/nn/NNTypes.cpp.inc"
#define GET_OP_CLASSES
#include "dialects/nn/NNOps.cpp.inc"

void lapidary::nn::NNDialect::initialize() {
  addAttributes<ExprAttr, ExprListAttr, SizeAttr, SizeListAttr>();
  addTypes<TensorType>();
  addOperations<
#define GET_OP_LIST
#include "dialects/nn/NNOps.cpp.inc"
      >();
  addInterfaces<ConstantsStay>();
  func::FuncOp::attachInterface<FunctionSizes>(*getContext());
}
