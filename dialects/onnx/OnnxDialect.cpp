#include "dialects/onnx/OnnxDialect.h"

#include "mlir/IR/OpImplementation.h"
#include "llvm/ADT/SmallVectorExtras.h"

using namespace mlir;
using namespace lapidary::onnx;

#include "dialects/onnx/OnnxDialect.cpp.inc"

/// Parses `%a, %b {attributes} : (A, B) -> R`, or `{attributes} : R`.
static ParseResult parseOp(OpAsmParser &parser, OperationState &state) {
  SMLoc loc = parser.getCurrentLocation();
  SmallVector<OpAsmParser::UnresolvedOperand> operands;
  if (parser.parseOperandList(operands) ||
      parser.parseOptionalAttrDict(state.attributes))
    return failure();
  if (operands.empty())
    return parser.parseOptionalColonTypeList(state.types);

  FunctionType type;
  if (parser.parseColonType(type))
    return failure();
  state.addTypes(type.getResults());
  return parser.resolveOperands(operands, type.getInputs(), loc,
                                state.operands);
}

static void printOp(Operation *op, OpAsmPrinter &printer) {
  if (op->getNumOperands() != 0)
    printer << ' ' << op->getOperands();
  printer.printOptionalAttrDict(op->getAttrs());
  if (op->getNumOperands() != 0) {
    printer << " : ";
    printer.printFunctionalType(op);
  } else if (op->getNumResults() != 0) {
    printer << " : " << op->getResultTypes();
  }
}

std::optional<Dialect::ParseOpHook>
OnnxDialect::getParseOperationHook(StringRef opName) const {
  return ParseOpHook(parseOp);
}

llvm::unique_function<void(Operation *, OpAsmPrinter &)>
OnnxDialect::getOperationPrinter(Operation *op) const {
  return printOp;
}

std::string OnnxDialect::makeResourceName() {
  return "constant" + std::to_string(resourceCount++);
}

ElementsAttr lapidary::onnx::getConstantValue(RankedTensorType type,
                                              AsmResourceBlob bytes) {
  if (type.getNumElements() > maxInlineElements) {
    auto *dialect = type.getContext()->getOrLoadDialect<OnnxDialect>();
    return DenseResourceElementsAttr::get(type, dialect->makeResourceName(),
                                          std::move(bytes));
  }
  if (type.getElementType().isInteger(1)) {
    SmallVector<bool> values = llvm::map_to_vector(
        bytes.getData(), [](char byte) { return byte != 0; });
    return DenseElementsAttr::get(type, values);
  }
  return DenseElementsAttr::getFromRawBuffer(type, bytes.getData());
}
