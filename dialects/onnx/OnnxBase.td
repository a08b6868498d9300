// The `onnx` dialect, its types, and what all of its ops have in common.

#ifndef LAPIDARY_DIALECTS_ONNX_ONNXBASE_TD
#define LAPIDARY_DIALECTS_ONNX_ONNXBASE_TD

include "mlir/IR/AttrTypeBase.td"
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

    The operators of all standard domains are `onnx.Name`, and ONNX Runtime's
    own are `onnx.ms.Name`. A graph attribute is a region of one block, whose
    arguments are the subgraph's inputs, and which reads outer values directly.
    An optional one that the node leaves out has no block.

    All ops share one syntax:

    ```mlir
    func.func @classify(%x: tensor<?x10xf32>) -> tensor<*xf32> {
      %y = onnx.Softmax %x {axis = 1 : i64} : (tensor<?x10xf32>) -> tensor<*xf32>
      return %y : tensor<*xf32>
    }
    ```
  }];

  // A properties struct for each of 200 ops is slow to compile, and these ops
  // live only until legalization.
  let usePropertiesForAttributes = 0;
  let useDefaultTypePrinterParser = 1;

  let extraClassDeclaration = [{
    /// Of a graph input or output: its name in the model.
    static constexpr ::llvm::StringLiteral nameAttrName = "onnx.name";
    /// Of an input or an output: each dimension's symbol, or "" for none. For
    /// a sequence or an optional, those of the tensors within.
    static constexpr ::llvm::StringLiteral dimsAttrName = "onnx.dims";
    /// Of a graph input: the value that it has unless the caller sets it.
    static constexpr ::llvm::StringLiteral defaultAttrName = "onnx.default";
    /// Of a graph output that is no tensor: the type that the model declares,
    /// whose shapes are hints.
    static constexpr ::llvm::StringLiteral declaredAttrName = "onnx.declared";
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
    void addOwnTypes();
    void addContribOps();

    std::atomic<int64_t> resourceCount = 0;

  public:
  }];
}

class Onnx_Type<string name, string typeMnemonic> : TypeDef<Onnx_Dialect, name> {
  let mnemonic = typeMnemonic;
}

class Onnx_ContainerType<string name, string typeMnemonic>
    : Onnx_Type<name, typeMnemonic> {
  let parameters = (ins "::mlir::Type":$elementType);
  let assemblyFormat = "`<` $elementType `>`";
  let builders = [
    TypeBuilderWithInferredContext<(ins "::mlir::Type":$elementType), [{
      return $_get(elementType.getContext(), elementType);
    }]>
  ];
}

def Onnx_StringType : Onnx_Type<"String", "string"> {
  let summary = "An element that is text: `tensor<*x!onnx.string>`";
}

def Onnx_SequenceType : Onnx_ContainerType<"Sequence", "sequence"> {
  let summary = "A list of tensors or of maps: `!onnx.sequence<tensor<*xf32>>`";
}

def Onnx_OptionalType : Onnx_ContainerType<"Optional", "optional"> {
  let summary = "A tensor, a sequence or nothing: `!onnx.optional<tensor<*xf32>>`";
}

def Onnx_MapType : Onnx_Type<"Map", "map"> {
  let summary = "Scalars by key, as two element types: `!onnx.map<i64, f32>`";
  let parameters = (ins "::mlir::Type":$keyType, "::mlir::Type":$valueType);
  let assemblyFormat = "`<` $keyType `,` $valueType `>`";
}

def Onnx_Tensor : Type<IsTensorTypePred, "tensor">;
def Onnx_OptionalTensor
    : Type<Or<[IsTensorTypePred, NoneType.predicate]>, "tensor or none">;

// Unlike `I64Attr`, this is read as a signed number.
def Onnx_IntAttr : TypedSignlessIntegerAttrBase<I64, "int64_t", "integer"> {
  let convertFromStorage = "$_self.getInt()";
}

class Onnx_Op<string mnemonic, list<Trait> traits = []>
    : Op<Onnx_Dialect, mnemonic, traits> {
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

#endif // LAPIDARY_DIALECTS_ONNX_ONNXBASE_TD
