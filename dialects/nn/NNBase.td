#ifndef LAPIDARY_DIALECTS_NN_NNBASE_TD
#define LAPIDARY_DIALECTS_NN_NNBASE_TD

include "dialects/nn/NNInterfaces.td"
include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"

def NN_Dialect : Dialect {
  let name = "nn";
  let cppNamespace = "::lapidary::nn";
  let summary = "Tensors as functions of their indices";
  let description = [{
    A regular computation is an `nn.map`: a scalar formula for one element of
    its result. Shapes and indices are expressions over size symbols, so fusion
    and layout changes are substitutions, and work alike for static and dynamic
    shapes. An irregular one is an `nn.routine`.

    Each size symbol has one defining op, and may be used from there to the end
    of that op's block. An op that may use one reads the resource `sizes`, which
    the definitions write, and an op that can fail the run writes `failure`.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::func::FuncDialect",
    "::mlir::math::MathDialect", "::mlir::scf::SCFDialect"
  ];
  let useDefaultAttributePrinterParser = 1;
  let useDefaultTypePrinterParser = 1;
  let extraClassDeclaration = [{
    /// Of a function's argument: its value unless the caller sets it.
    static constexpr ::llvm::StringLiteral defaultAttrName = "nn.default";
    /// Of an argument or a result whose elements are packed, several to a byte:
    /// the shape that users see.
    static constexpr ::llvm::StringLiteral shapeAttrName = "nn.shape";
    /// Of a function: the text of each string that it knows by its number.
    static constexpr ::llvm::StringLiteral stringsAttrName = "nn.strings";
    /// Of a function: what users call each size symbol.
    static constexpr ::llvm::StringLiteral symbolsAttrName = "nn.symbols";
    /// Of a function: the location of the nodes that compute dynamic sizes.
    static constexpr ::llvm::StringLiteral sizeNodesAttrName = "nn.size_nodes";
  }];
}

def NN_ExprAttr : AttrDef<NN_Dialect, "Expr"> {
  let mnemonic = "expr";
  let summary = "an integer expression, such as `s0 * 4 + 1`";
  let description = [{
    It is a polynomial over `div` (rounded down), `min`, `max`, `broadcast` and
    four kinds of variable: `s0` is a size, which is never negative; `v1` is a
    value that may be; `d0` is the index of an enclosing loop; and `x0` is an
    operand of the op. Sizes and values, the *symbols*, share one numbering.
    Equal expressions have one form, so this one prints as `s0 * 2 + 1`:

    ```mlir
    module attributes {example.size = #nn.expr<div(s0 * 4 + 3, 2)>} {}
    ```
  }];
  let parameters = (ins "::lapidary::Expr":$value);
  let assemblyFormat = "`<` custom<Expr>($value) `>`";
  let returnType = "::lapidary::Expr";
  let convertFromStorage = "$_self.getValue()";
  let constBuilderCall =
      "::lapidary::nn::ExprAttr::get($_builder.getContext(), $0)";
}

// The uniquer's own array storage would never destroy the expressions.
def NN_ExprListParameter : AttrOrTypeParameter<
    "::lapidary::ExprList", "expressions", "::llvm::ArrayRef<::lapidary::Expr>">;

def NN_ExprListAttr : AttrDef<NN_Dialect, "ExprList"> {
  let mnemonic = "exprs";
  let summary = "a list of integer expressions, such as `[d0, d1 + 1]`";
  let description = [{
    ```mlir
    module attributes {example.shape = #nn<exprs[s0, max(v1, 0), 3]>} {}
    ```
  }];
  let parameters = (ins NN_ExprListParameter:$value);
  let assemblyFormat = "custom<ExprList>($value)";
  let returnType = "::llvm::ArrayRef<::lapidary::Expr>";
  let convertFromStorage = "$_self.getValue()";
  let constBuilderCall =
      "::lapidary::nn::ExprListAttr::get($_builder.getContext(), $0)";
}

def NN_SizeAttr : AttrDef<NN_Dialect, "Size"> {
  let mnemonic = "size";
  let summary = "the definition of a symbol, with its range and typical value";
  let description = [{
    The symbol lies between `min` and `max` in every run that does not fail, so
    a pass may rely on those. Where they are left out, a size lies between 0 and
    2^48, and a value is any int64. `typical` is what cost models take it to be.

    ```mlir
    module attributes {example.length = #nn<size s0<min 1, max 512, typical 128>>} {}
    ```
  }];
  let parameters = (ins "::lapidary::SizeSymbol":$value);
  let assemblyFormat = "custom<SizeSymbol>($value)";
  let returnType = "::lapidary::SizeSymbol";
  let convertFromStorage = "$_self.getValue()";
  let constBuilderCall =
      "::lapidary::nn::SizeAttr::get($_builder.getContext(), $0)";
}

def NN_SizeListAttr : AttrDef<NN_Dialect, "SizeList"> {
  let mnemonic = "sizes";
  let summary = "the definitions of several symbols";
  let description = [{
    ```mlir
    module attributes {example.all = #nn<sizes[s0<typical 8>, v1<min -1, typical 0>]>} {}
    ```
  }];
  let parameters = (ins ArrayRefParameter<"::lapidary::SizeSymbol">:$value);
  let assemblyFormat = "custom<SizeList>($value)";
  let returnType = "::llvm::ArrayRef<::lapidary::SizeSymbol>";
  let convertFromStorage = "$_self.getValue()";
  let constBuilderCall =
      "::lapidary::nn::SizeListAttr::get($_builder.getContext(), $0)";
}

def NN_Tensor : TypeDef<NN_Dialect, "Tensor"> {
  let mnemonic = "tensor";
  let summary = "a tensor with a symbolic shape";
  let description = [{
    The element type is the one in memory. Signed integers are signless, and a
    bool is `i1`.

    ```mlir
    func.func private @f(!nn.tensor<[s0, s1 + 1, 64], bf16>)
    ```
  }];
  let parameters = (ins NN_ExprListParameter:$shape, "::mlir::Type":$elementType);
  let builders = [
    TypeBuilderWithInferredContext<(ins
        "::llvm::ArrayRef<::lapidary::Expr>":$shape, "::mlir::Type":$elementType),
      [{ return $_get(elementType.getContext(), shape, elementType); }]>
  ];
  let assemblyFormat = "`<` custom<ExprList>($shape) `,` $elementType `>`";
}

def NN_Combiner : I32EnumAttr<"Combiner", "how a reduction joins values", [
    I32EnumAttrCase<"Add", 0, "add">,
    I32EnumAttrCase<"Mul", 1, "mul">,
    I32EnumAttrCase<"Max", 2, "max">,
    I32EnumAttrCase<"Min", 3, "min">,
    I32EnumAttrCase<"UnsignedMax", 4, "umax">,
    I32EnumAttrCase<"UnsignedMin", 5, "umin">,
    I32EnumAttrCase<"Dot", 6, "dot">,
    I32EnumAttrCase<"Attend", 7, "attend">]> {
  let cppNamespace = "::lapidary::nn";
}

#endif // LAPIDARY_DIALECTS_NN_NNBASE_TD
