include "dialects/nn/NNBase.td"
include "mlir/IR/BuiltinAttributeInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

class NN_Op<string mnemonic, list<Trait> traits = []>
    : Op<NN_Dialect, mnemonic, traits>;

// Formulas keep their meaning inside an `exec.kernel`, where each tensor has
// become a flat buffer.
def NN_Readable : AnyTypeOf<[NN_Tensor, AnyMemRef]>;

// Ops on whole tensors.

def NN_ConstantOp : NN_Op<"constant", [Pure]> {
  let summary = "a tensor known at compile time";
  let description = [{
    A weight is a `dense_resource`, whose bytes stay outside the IR.

    ```mlir
    %0 = nn.constant dense<[1, 2]> : tensor<2xi64> -> <[2], i64>
    ```
  }];
  let arguments = (ins ElementsAttr:$value);
  let results = (outs NN_Tensor:$result);
  let assemblyFormat = "$value attr-dict `->` type($result)";
}

def NN_MapOp : NN_Op<"map", [Pure, SingleBlock]> {
  let summary = "a tensor given by a formula for each element";
  let description = [{
    In the body, `d0`, `d1`... are the element's indices. The body works in
    compute types, and what it yields is rounded to the element type.

    ```mlir
    %transposed = nn.map <[s0, 3], f16> {
      %0 = nn.load %x[d1, d0] : !nn.tensor<[3, s0], f16> -> f32
      nn.yield %0 : f32
    }
    ```
  }];
  let results = (outs NN_Tensor:$result);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "type($result) $region attr-dict";
  let hasRegionVerifier = 1;
  let extraClassDeclaration = [{
    ArrayRef<Expr> getShape() { return getType().getShape(); }
    Value getYielded() { return getBody()->getTerminator()->getOperand(0); }
  }];
}

def NN_ReshapeOp : NN_Op<"reshape", [Pure]> {
  let summary = "the same elements, in row-major order, under another shape";
  let description = [{
    It never copies.

    ```mlir
    %1 = nn.reshape %0 : <[s0, 4], f32> -> <[s0 * 4], f32>
    ```
  }];
  let arguments = (ins NN_Tensor:$source);
  let results = (outs NN_Tensor:$result);
  let assemblyFormat = "$source attr-dict `:` type($source) `->` type($result)";
  let hasVerifier = 1;
}

def NN_ConcatOp : NN_Op<"concat", [Pure]> {
  let summary = "tensors joined along one axis";
  let description = [{
    It is no map, so that planning can have the parts computed in place.

    ```mlir
    %2 = nn.concat axis 0 %0, %1
        : !nn.tensor<[s0], f32>, !nn.tensor<[1], f32> -> <[s0 + 1], f32>
    ```
  }];
  let arguments = (ins Variadic<NN_Tensor>:$parts, I64Attr:$axis);
  let results = (outs NN_Tensor:$result);
  let assemblyFormat =
      "`axis` $axis $parts attr-dict `:` type($parts) `->` type($result)";
  let hasVerifier = 1;
}

// Ops on sizes. They run on the host, in program order.

def NN_RequireOp : NN_Op<"require"> {
  let summary = "fails the run unless an expression is not negative";
  let description = [{
    The error is `message`, with the values of `lhs` and `rhs`.

    ```mlir
    nn.require s0 - 3, "the input is smaller than the window" (s0, 3)
    ```
  }];
  let arguments = (ins NN_ExprAttr:$condition, StrAttr:$message,
                       NN_ExprAttr:$lhs, NN_ExprAttr:$rhs);
  let assemblyFormat = [{
    custom<Expr>($condition) `,` $message ` `
    `(` custom<Expr>($lhs) `,` custom<Expr>($rhs) `)` attr-dict
  }];
}

def NN_DefineSizeOp : NN_Op<"define_size"> {
  let summary = "gives a symbol the value of an expression";
  let description = [{
    ```mlir
    nn.define_size s3 = max(v2, 0)
    ```
  }];
  let arguments = (ins NN_ExprAttr:$symbol, NN_ExprAttr:$value);
  let assemblyFormat = "custom<Expr>($symbol) `=` custom<Expr>($value) attr-dict";
}

def NN_ReadSizeOp : NN_Op<"read_size"> {
  let summary = "gives a symbol the value of an element of an int64 tensor";
  let description = [{
    This is how data decides a shape. `position` counts in row-major order.
    A value beyond `maxSize`, either way, is taken as that limit.

    ```mlir
    nn.read_size v2 = %shape[1] : !nn.tensor<[2], i64>
    ```
  }];
  let arguments = (ins NN_ExprAttr:$symbol, NN_Readable:$source,
                       I64Attr:$position);
  let assemblyFormat = [{
    custom<Expr>($symbol) `=` $source `[` $position `]` attr-dict `:` type($source)
  }];
}

// Ops inside a formula, beside those of `arith` and `math`.

def NN_LoadOp : NN_Op<"load", [Pure, AttrSizedOperandSegments]> {
  let summary = "one element of a tensor, in its compute type";
  let description = [{
    In the indices, `x0`, `x1`... are the `variables`. If a guard is negative,
    nothing is read and the result is `padding`.

    ```mlir
    %0 = nn.load %table[x0, d1] (%row) : !nn.tensor<[100, 8], f32> -> f32
    %1 = nn.load %x[d0 - 1] if [d0 - 1] else %zero : !nn.tensor<[8], f32> -> f32
    ```
  }];
  let arguments = (ins NN_Readable:$source, NN_ExprListAttr:$indices,
                       Variadic<I64>:$variables, NN_ExprListAttr:$guards,
                       Optional<AnyType>:$padding);
  let results = (outs AnyType:$result);
  let assemblyFormat = [{
    $source `` custom<Indices>($indices) (` ` `(` $variables^ `)`)? ``
    custom<Guards>($guards, $padding) attr-dict `:` type($source) `->`
    type($result) `` custom<PaddingType>(ref($padding), ref(type($result)), type($padding))
  }];
  let hasVerifier = 1;
}

def NN_IndexOp : NN_Op<"index", [Pure]> {
  let summary = "the value of an expression";
  let description = [{
    ```mlir
    %0 = nn.index d0 * 2 + s1
    ```
  }];
  let arguments = (ins NN_ExprAttr:$value);
  let results = (outs I64:$result);
  let assemblyFormat = "custom<Expr>($value) attr-dict";
  let hasVerifier = 1;
}

def NN_CheckIndexOp : NN_Op<"check_index", [Pure]> {
  let summary = "an index from the data, made safe to read at";
  let description = [{
    An index in `[0, size)` is returned as it is. Any other gives 0, and fails
    the run once the kernel is done.

    ```mlir
    %1 = nn.check_index %0 < 100
    ```
  }];
  let arguments = (ins I64:$index, NN_ExprAttr:$size);
  let results = (outs I64:$result);
  let assemblyFormat = "$index ` ` `<` ` ` custom<Expr>($size) attr-dict";
}

def NN_RoundOp : NN_Op<"round", [Pure, AllTypesMatch<["value", "result"]>]> {
  let summary = "what a value would be after a store in a narrower type";
  let description = [{
    Fusion leaves this where a tensor was, so that it changes no result.

    ```mlir
    %1 = nn.round %0 to bf16
    ```
  }];
  let arguments = (ins F32:$value, TypeAttr:$storage);
  let results = (outs F32:$result);
  let assemblyFormat = "$value `to` $storage attr-dict";
}

def NN_ReduceOp : NN_Op<"reduce", [Pure, SingleBlock]> {
  let summary = "joins the values of a formula over further loops";
  let description = [{
    The loops are numbered on from those of the enclosing map, and the values
    may be joined in any order. `max` and `min` keep NaN. The body of a `dot`
    yields two factors: it is a sum of products that may use FMA, and the form
    of every matrix product and convolution.

    ```mlir
    %sum = nn.reduce dot [64] -> f32 {
      %0 = nn.load %a[d0, d2] : !nn.tensor<[8, 64], f32> -> f32
      %1 = nn.load %b[d2, d1] : !nn.tensor<[64, 8], f32> -> f32
      nn.yield %0, %1 : f32, f32
    }
    ```

    The body of an `attend` yields a score and a value: it is the sum of the
    values, weighted by the softmax of the scores. The weights may be rounded
    to `weight_type`, and with `nan_as_zero` those that are NaN count as 0.
    Reductions do not nest, but for the one `dot` in the score of an `attend`.
  }];
  let arguments = (ins NN_Combiner:$combiner, NN_ExprListAttr:$extents,
                       OptionalAttr<TypeAttr>:$weight_type,
                       UnitAttr:$nan_as_zero);
  let results = (outs AnyType:$result);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat =
      "$combiner `` $extents `->` type($result) $region attr-dict";
  let hasRegionVerifier = 1;
  let extraClassDeclaration = [{
    bool isDot() { return getCombiner() == Combiner::Dot; }
    bool isAttend() { return getCombiner() == Combiner::Attend; }
    OperandRange getYielded() {
      return getBody()->getTerminator()->getOperands();
    }
  }];
}

def NN_YieldOp : NN_Op<"yield", [Pure, Terminator,
                                 ParentOneOf<["MapOp", "ReduceOp"]>]> {
  let summary = "the value of a formula";
  let arguments = (ins Variadic<AnyType>:$values);
  let assemblyFormat = "$values attr-dict `:` type($values)";
}
