// The `onnx` dialect, and all of it that is not generated from the schemas.

#ifndef LAPIDARY_DIALECTS_ONNX_ONNXBASE_TD
#define LAPIDARY_DIALECTS_ONNX_ONNXBASE_TD

include "mlir/IR/OpBase.td"

def Onnx_Dialect : Dialect {
  let name = "onnx";
  let cppNamespace = "::lapidary::onnx";
  let summary = "ONNX's operators, each at its newest schema";
  let description = [{
    The importer has already checked each node against the schema of its own
    opset and rewritten it to the newest form, so these ops know no versions.

    Operands and results are in the schema's order, and each formal that is not
    variadic is present: one that the node leaves out has the type `none`.
    Results carry an element type only, since legalization infers the shapes.

    All ops share one syntax:

    ```mlir
    %y = onnx.Softmax %x {axis = 1 : i64} : (tensor<?x10xf32>) -> tensor<*xf32>
    ```
  }];

  // A properties struct for each of 200 ops is slow to compile, and these ops
  // live only until legalization.
  let usePropertiesForAttributes = 0;

  let extraClassDeclaration = [{
    /// Of a graph input or output: its name in the model.
    static constexpr ::llvm::StringLiteral nameAttrName = "onnx.name";
    /// Of a graph input: each dimension's symbol, or "" where it has none.
    static constexpr ::llvm::StringLiteral dimsAttrName = "onnx.dims";
    /// Of a graph input: the value that it has unless the caller sets it.
    static constexpr ::llvm::StringLiteral defaultAttrName = "onnx.default";
    /// Of an op inside an expanded function body, which counts as one op: its
    /// results need not be rounded to their declared types.
    static constexpr ::llvm::StringLiteral unroundedAttrName = "onnx.unrounded";

    std::optional<ParseOpHook>
    getParseOperationHook(::llvm::StringRef opName) const override;
    ::llvm::unique_function<void(::mlir::Operation *, ::mlir::OpAsmPrinter &)>
    getOperationPrinter(::mlir::Operation *op) const override;

    /// Returns a resource name that is not yet taken. MLIR would find one too,
    /// but in time linear in the number of resources.
    std::string makeResourceName();

  private:
    std::atomic<int64_t> resourceCount = 0;

  public:
  }];
}

def Onnx_Tensor : Type<IsTensorTypePred, "tensor">;
def Onnx_OptionalTensor
    : Type<Or<[IsTensorTypePred, NoneType.predicate]>, "tensor or none">;

// Unlike `I64Attr`, this is read as a signed number.
def Onnx_IntAttr : TypedSignlessIntegerAttrBase<I64, "int64_t", "integer"> {
  let convertFromStorage = "$_self.getInt()";
}

class Onnx_Op<string mnemonic> : Op<Onnx_Dialect, mnemonic> {
  let skipDefaultBuilders = 1;
  let builders = [
    OpBuilder<(ins "::mlir::TypeRange":$types, "::mlir::ValueRange":$operands,
                   CArg<"::llvm::ArrayRef<::mlir::NamedAttribute>", "{}">:$attributes), [{
      $_state.addTypes(types);
      $_state.addOperands(operands);
      $_state.addAttributes(attributes);
    }]>
  ];
}

def Onnx_ConstantOp : Onnx_Op<"Constant"> {
  let summary = "An initializer, or a Constant node in any of its spellings";
  let description = [{
    `getConstantValue` decides how the elements are held.

    ```mlir
    %shape = onnx.Constant {value = dense<[1, -1]> : tensor<2xi64>} : tensor<2xi64>
    ```
  }];
  let arguments = (ins ElementsAttr:$value);
  let results = (outs Onnx_Tensor:$output);
  let builders = [
    OpBuilder<(ins "::mlir::ElementsAttr":$value), [{
      $_state.addTypes(value.getType());
      $_state.addAttribute(getValueAttrName($_state.name), value);
    }]>
  ];
}

def Onnx_NoneOp : Onnx_Op<"none"> {
  let summary = "An optional input that a node leaves out";
  let description = [{
    ```mlir
    %none = onnx.none : none
    %y = onnx.Clip %x, %none, %max : (tensor<4xf32>, none, tensor<f32>) -> tensor<*xf32>
    ```
  }];
  let results = (outs NoneType:$none);
  let builders = [
    OpBuilder<(ins), [{ $_state.addTypes($_builder.getNoneType()); }]>
  ];
}

def Onnx_RejectedOp : Onnx_Op<"rejected"> {
  let summary = "A node that cannot be compiled, and has been diagnosed";
  let description = [{
    It keeps the graph whole, so that one run can report the faults of all the
    other nodes. Its results' types mean nothing.

    ```mlir
    %boxes = onnx.rejected %x : (tensor<?x4xf32>) -> tensor<*xf32>
    ```
  }];
  let arguments = (ins Variadic<AnyType>:$inputs);
  let results = (outs Variadic<AnyType>:$outputs);
}

#endif // LAPIDARY_DIALECTS_ONNX_ONNXBASE_TD
