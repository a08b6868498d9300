include "dialects/nn/NNBase.td"
include "mlir/IR/BuiltinAttributeInterfaces.td"

class NN_Op<string mnemonic, list<Trait> traits = []>
    : Op<NN_Dialect, mnemonic, traits>;

// Formulas keep their meaning inside an `exec.kernel`, where each tensor has
// become a flat buffer.
def NN_Readable : AnyTypeOf<[NN_Tensor, AnyMemRef]>;

// An op that holds a formula or a routine reads sizes, and may fail if that has
// a check. What a routine writes is its own results, which nothing else sees.
defvar NN_FormulaEffects = DeclareOpInterfaceMethods<MemoryEffectsOpInterface>;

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

def NN_MapOp : NN_Op<"map", [NN_FormulaEffects, SingleBlock]> {
  let summary = "a tensor given by a formula for each element";
  let description = [{
    In the body, `d0`, `d1`... are the element's indices. The body works in
    compute types, and what it yields is rounded to the element type.

    ```mlir
    func.func @transpose(%x: !nn.tensor<[3, s0], f16>) -> !nn.tensor<[s0, 3], f16> {
      nn.input_size s0<typical 64>
      %y = nn.map <[s0, 3], f16> {
        %0 = nn.load %x[d1, d0] : !nn.tensor<[3, s0], f16> -> f32
        nn.yield %0 : f32
      }
      return %y : !nn.tensor<[s0, 3], f16>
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

def NN_ReshapeOp : NN_Op<"reshape", [NN_ReadsSizes]> {
  let summary = "the same elements, in row-major order, under another shape";
  let description = [{
    It never copies. The result may have another element type of the same
    size, and then reinterprets the bits.

    ```mlir
    func.func @flatten(%x: !nn.tensor<[2, 4], f32>) {
      %y = nn.reshape %x : <[2, 4], f32> -> <[8], f32>
      return
    }
    ```
  }];
  let arguments = (ins NN_Tensor:$source);
  let results = (outs NN_Tensor:$result);
  let assemblyFormat = "$source attr-dict `:` type($source) `->` type($result)";
  let hasVerifier = 1;
}

def NN_ConcatOp : NN_Op<"concat", [NN_ReadsSizes]> {
  let summary = "tensors joined along one axis";
  let description = [{
    It is no map, so that planning can have the parts computed in place.

    ```mlir
    func.func @append(%x: !nn.tensor<[7], f32>, %last: !nn.tensor<[1], f32>) {
      %y = nn.concat axis 0 %x, %last
          : !nn.tensor<[7], f32>, !nn.tensor<[1], f32> -> <[8], f32>
      return
    }
    ```
  }];
  let arguments = (ins Variadic<NN_Tensor>:$parts, I64Attr:$axis);
  let results = (outs NN_Tensor:$result);
  let assemblyFormat =
      "`axis` $axis $parts attr-dict `:` type($parts) `->` type($result)";
  let hasVerifier = 1;
}

def NN_RoutineOp : NN_Op<"routine", [NN_FormulaEffects, SingleBlock]> {
  let summary = "tensors that imperative code fills in";
  let description = [{
    This is for what no formula can say: a scatter, a sort, a walk down a tree.
    The body runs once for each task `d0`, `d1`..., in any order and at once, so
    no task may touch an element that another writes. Its arguments are the
    results, for `nn.read` and `nn.write`, and its control flow is that of `scf`.
    The first results start as the `initial` tensors, and the others undefined.

    ```mlir
    !table = !nn.tensor<[8], i64>
    func.func @mark(%zeros: !table, %position: !nn.tensor<[], i64>) {
      %marked = nn.routine [] from(%zeros : !table) -> !table {
      ^bb0(%result: !table):
        %0 = nn.load %position[] : !nn.tensor<[], i64> -> i64
        %1 = nn.check_index %0 < 8
        %one = arith.constant 1 : i64
        nn.write %one, %result[x0] (%1) : i64, !table
        nn.yield
      }
      return
    }
    ```
  }];
  let arguments = (ins NN_ExprListAttr:$extents, Variadic<NN_Tensor>:$initial);
  let results = (outs Variadic<NN_Tensor>:$results);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    $extents (`from` `(` $initial^ `:` type($initial) `)`)? `->` type($results)
    $region attr-dict
  }];
  let hasRegionVerifier = 1;
}

def NN_CallOp : NN_Op<"call"> {
  let summary = "tensors that a C function computes on the host";
  let description = [{
    The function is told the `dtypes` of the inputs and then of the results, as
    ONNX's codes, and is given the bytes of `payload`.

    ```mlir
    !strings = !nn.tensor<[4], i64>
    func.func @join(%a: !strings, %b: !strings) {
      %joined = nn.call "concat"(%a, %b) {dtypes = array<i64: 8, 8, 8>, payload = ""}
          : (!strings, !strings) -> !strings
      return
    }
    ```
  }];
  let arguments = (ins StrAttr:$callee, Variadic<NN_Tensor>:$inputs,
                       DenseI64ArrayAttr:$dtypes, StrAttr:$payload);
  let results = (outs Variadic<NN_Tensor>:$results);
  let assemblyFormat =
      "$callee `(` $inputs `)` attr-dict `:` functional-type($inputs, $results)";
  let hasVerifier = 1;
}

// Control flow, which is the host's. In an `exec.program` these ops remain, but
// pass on no tensors.

class NN_FlowOp<string mnemonic> : NN_Op<mnemonic, [
    NN_DefinesSizes, MemoryEffects<[NN_ReadSizes, NN_WriteSizes]>,
    RecursiveMemoryEffects, SingleBlock]> {
  let hasRegionVerifier = 1;
  let extraClassDeclaration = [{
    /// The symbols to which an `nn.pass` gives values.
    Index getSymbols() { return getExprs(getSizes()); }
  }];
}

def NN_IfOp : NN_FlowOp<"if"> {
  let summary = "runs the first region unless an expression is negative";
  let description = [{
    The `nn.pass` of the region that runs gives the results, and the values of
    the `sizes`. Those are symbols for that in which the regions differ.

    ```mlir
    func.func @unless_empty(%x: !nn.tensor<[s0], f32>, %other: !nn.tensor<[4], f32>) {
      nn.input_size s0<typical 64>
      %y = nn.if s0 - 1 defines [s1<typical 64>] -> !nn.tensor<[s1], f32> {
        nn.pass [s0] %x : !nn.tensor<[s0], f32>
      } else {
        nn.pass [4] %other : !nn.tensor<[4], f32>
      }
      return
    }
    ```
  }];
  let arguments = (ins NN_ExprAttr:$condition, NN_SizeListAttr:$sizes);
  let results = (outs Variadic<NN_Tensor>:$results);
  let regions = (region SizedRegion<1>:$thenRegion, SizedRegion<1>:$elseRegion);
  let assemblyFormat = [{
    custom<Expr>($condition) `defines` `` $sizes (`->` type($results)^)?
    $thenRegion `else` $elseRegion attr-dict
  }];
}

def NN_LoopOp : NN_FlowOp<"loop"> {
  let summary = "runs its region for as long as an expression is not negative";
  let description = [{
    The size symbol `counter` is the number of steps that are done. The `sizes`
    start as `starts`, and the region's arguments as `initial`; its `nn.pass`
    gives them all their next values at once. The arguments have the types of
    the results, in which those symbols and the counter stand for what
    changes. After the loop, both keep their last values.

    An argument that is passed on to its own place with more joined to it, along
    axis 0, grows where it is: the step takes the time of what it adds.

    ```mlir
    func.func @repeat(%none: !nn.tensor<[0], f32>, %x: !nn.tensor<[1], f32>) {
      %all = nn.loop s0<max 10, typical 10> while 9 - s0 carries [] = []
          from(%none : !nn.tensor<[0], f32>) -> !nn.tensor<[s0], f32> {
      ^bb0(%earlier: !nn.tensor<[s0], f32>):
        %more = nn.concat axis 0 %earlier, %x
            : !nn.tensor<[s0], f32>, !nn.tensor<[1], f32> -> <[s0 + 1], f32>
        nn.pass [] %more : !nn.tensor<[s0 + 1], f32>
      }
      return
    }
    ```
  }];
  let arguments = (ins NN_SizeAttr:$counter, NN_ExprAttr:$condition,
                       NN_SizeListAttr:$sizes, NN_ExprListAttr:$starts,
                       Variadic<NN_Tensor>:$initial);
  let results = (outs Variadic<NN_Tensor>:$results);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    custom<Size>($counter) `while` custom<Expr>($condition)
    `carries` `` $sizes `=` `` $starts
    (`from` `(` $initial^ `:` type($initial) `)`)? (`->` type($results)^)?
    $region attr-dict
  }];
}

def NN_PassOp : NN_Op<"pass", [NN_ReadsSizes, Terminator,
                               ParentOneOf<["IfOp", "LoopOp"]>]> {
  let summary = "ends a branch or a step, with its parent's symbols and tensors";
  let description = [{
    ```mlir
    func.func @double() {
      nn.loop s0<max 4, typical 4> while 3 - s0 carries [s1<typical 16>] = [1] {
        nn.pass [s1 * 2]
      }
      return
    }
    ```
  }];
  let arguments = (ins NN_ExprListAttr:$sizes, Variadic<NN_Tensor>:$tensors);
  let assemblyFormat = "$sizes ($tensors^ `:` type($tensors))? attr-dict";
}

// Ops on sizes. They run on the host, in program order.

def NN_InputSizeOp : NN_Op<"input_size", [NN_DefinesSizes,
                                          MemoryEffects<[NN_WriteSizes]>]> {
  let summary = "defines a symbol for a size of the model's inputs";
  let description = [{
    It has its value before the run starts, so the arguments' types may use it.
    A run in which it is out of its range fails.

    ```mlir
    func.func @tokens(%ids: !nn.tensor<[s0], i64>) {
      nn.input_size s0<min 1, max 512, typical 128>
      return
    }
    ```
  }];
  let arguments = (ins NN_SizeAttr:$size);
  let assemblyFormat = "custom<Size>($size) attr-dict";
}

def NN_RequireOp
    : NN_Op<"require", [MemoryEffects<[NN_ReadSizes, NN_MayFail]>]> {
  let summary = "fails the run unless an expression is not negative";
  let description = [{
    The error is `message`, with the values of `lhs` and `rhs`.

    ```mlir
    func.func @slide(%x: !nn.tensor<[s0], f32>) {
      nn.input_size s0<typical 64>
      nn.require s0 - 3, "the input is smaller than the window" (s0, 3)
      return
    }
    ```
  }];
  let arguments = (ins NN_ExprAttr:$condition, StrAttr:$message,
                       NN_ExprAttr:$lhs, NN_ExprAttr:$rhs);
  let assemblyFormat = [{
    custom<Expr>($condition) `,` $message ` `
    `(` custom<Expr>($lhs) `,` custom<Expr>($rhs) `)` attr-dict
  }];
}

def NN_DefineSizeOp : NN_Op<"define_size", [
    NN_DefinesSizes, MemoryEffects<[NN_ReadSizes, NN_WriteSizes]>]> {
  let summary = "defines a symbol as an expression";
  let description = [{
    ```mlir
    func.func @halve(%x: !nn.tensor<[s0], f32>) {
      nn.input_size s0<max 512, typical 64>
      nn.define_size s1<max 256, typical 32> = div(s0 + 1, 2)
      return
    }
    ```
  }];
  let arguments = (ins NN_SizeAttr:$size, NN_ExprAttr:$value);
  let assemblyFormat = "custom<Size>($size) `=` custom<Expr>($value) attr-dict";
}

def NN_ReadSizeOp : NN_Op<"read_size", [NN_DefinesSizes,
                                        MemoryEffects<[NN_WriteSizes]>]> {
  let summary = "defines a symbol as an element of an int64 tensor";
  let description = [{
    This is how data decides a shape. `position` counts in row-major order.
    A value beyond `maxSize`, either way, is taken as that limit.

    ```mlir
    func.func @width(%shape: !nn.tensor<[2], i64>) {
      nn.read_size v0<typical 64> = %shape[1] : !nn.tensor<[2], i64>
      return
    }
    ```
  }];
  let arguments = (ins NN_SizeAttr:$size, Arg<NN_Readable, "", [MemRead]>:$source,
                       I64Attr:$position);
  let assemblyFormat = [{
    custom<Size>($size) `=` $source `[` $position `]` attr-dict `:` type($source)
  }];
  let hasVerifier = 1;
}

def NN_DrawOp : NN_Op<"draw", [NN_DefinesSizes,
                               MemoryEffects<[NN_WriteSizes]>]> {
  let summary = "defines the symbols that a random op makes its numbers of";
  let description = [{
    `count` is how often the ops of this `stream` have run in the session, from
    1 on, and `seed` is the session's. The copies of one node share a stream.
    Its number is that of the first copy's `count`, in whose place the session
    keeps the tally from run to run.

    ```mlir
    func.func @random() {
      nn.draw s0<min 1, typical 64>, v1<typical 64> stream 0
      return
    }
    ```
  }];
  let arguments = (ins NN_SizeAttr:$count, NN_SizeAttr:$seed, I32Attr:$stream);
  let assemblyFormat =
      "custom<Size>($count) `,` custom<Size>($seed) `stream` $stream attr-dict";
}

// Ops inside a routine only.

def NN_VariableOp : NN_Op<"variable"> {
  let summary = "memory for one element, which is the task's own";
  let description = [{
    ```mlir
    %y = nn.routine [] -> !nn.tensor<[], f32> {
    ^bb0(%result: !nn.tensor<[], f32>):
      %best = nn.variable : memref<1xf32>
      %zero = arith.constant 0.0 : f32
      nn.write %zero, %best[0] : f32, memref<1xf32>
      %0 = nn.read %best[0] : memref<1xf32> -> f32
      nn.write %0, %result[] : f32, !nn.tensor<[], f32>
      nn.yield
    }
    ```
  }];
  let results = (outs Res<AnyStaticShapeMemRef, "", [MemAlloc]>:$result);
  let assemblyFormat = "attr-dict `:` type($result)";
}

def NN_ReadOp : NN_Op<"read", [NN_ReadsSizes]> {
  let summary = "what a result or a variable holds now, in its compute type";
  let description = [{
    ```mlir
    !rows = !nn.tensor<[4, 8], f16>
    func.func @copy_first(%x: !rows) {
      %y = nn.routine [4] from(%x : !rows) -> !rows {
      ^bb0(%result: !rows):
        %0 = nn.read %result[d0, 0] : !rows -> f32
        nn.write %0, %result[d0, 7] : f32, !rows
        nn.yield
      }
      return
    }
    ```
  }];
  let arguments = (ins Arg<NN_Readable, "", [MemRead]>:$buffer,
                       NN_ExprListAttr:$indices, Variadic<I64>:$variables);
  let results = (outs AnyType:$result);
  let assemblyFormat = [{
    $buffer `` $indices (` ` `(` $variables^ `)`)? attr-dict
    `:` type($buffer) `->` type($result)
  }];
  let hasVerifier = 1;
}

def NN_WriteOp : NN_Op<"write", [NN_ReadsSizes]> {
  let summary = "rounds a value, and puts it in a result or a variable";
  let description = [{
    ```mlir
    %reversed = nn.routine [4] -> !nn.tensor<[4], i64> {
    ^bb0(%result: !nn.tensor<[4], i64>):
      %0 = nn.index d0
      nn.write %0, %result[3 - d0] : i64, !nn.tensor<[4], i64>
      nn.yield
    }
    ```
  }];
  let arguments = (ins AnyType:$value, Arg<NN_Readable, "", [MemWrite]>:$buffer,
                       NN_ExprListAttr:$indices, Variadic<I64>:$variables);
  let assemblyFormat = [{
    $value `,` $buffer `` $indices (` ` `(` $variables^ `)`)? attr-dict
    `:` type($value) `,` type($buffer)
  }];
  let hasVerifier = 1;
}

// Ops inside a formula or a routine, beside those of `arith` and `math`.

def NN_LoadOp : NN_Op<"load", [NN_ReadsSizes, AttrSizedOperandSegments]> {
  let summary = "one element of a tensor, in its compute type";
  let description = [{
    In the indices, `x0`, `x1`... are the `variables`. If a guard is negative,
    nothing is read and the result is `padding`.

    ```mlir
    func.func @shift(%x: !nn.tensor<[8], f32>) {
      %y = nn.map <[8], f32> {
        %zero = arith.constant 0.0 : f32
        %0 = nn.load %x[d0 - 1] if [d0 - 1] else %zero : !nn.tensor<[8], f32> -> f32
        nn.yield %0 : f32
      }
      return
    }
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

def NN_IndexOp : NN_Op<"index", [NN_ReadsSizes]> {
  let summary = "the value of an expression";
  let description = [{
    ```mlir
    %odd = nn.map <[8], i64> {
      %0 = nn.index d0 * 2 + 1
      nn.yield %0 : i64
    }
    ```
  }];
  let arguments = (ins NN_ExprAttr:$value);
  let results = (outs I64:$result);
  let assemblyFormat = "custom<Expr>($value) attr-dict";
  let hasVerifier = 1;
}

def NN_CheckIndexOp
    : NN_Op<"check_index", [MemoryEffects<[NN_ReadSizes, NN_MayFail]>]> {
  let summary = "an index from the data, made safe to read at";
  let description = [{
    An index in `[0, size)` is returned as it is. Any other gives 0, and fails
    the run once the kernel is done. It guards only what is computed from it,
    so Lapidary's own passes remove it along with that.

    ```mlir
    func.func @gather(%table: !nn.tensor<[100], f32>, %ids: !nn.tensor<[8], i64>) {
      %y = nn.map <[8], f32> {
        %0 = nn.load %ids[d0] : !nn.tensor<[8], i64> -> i64
        %1 = nn.check_index %0 < 100
        %2 = nn.load %table[x0] (%1) : !nn.tensor<[100], f32> -> f32
        nn.yield %2 : f32
      }
      return
    }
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
    %y = nn.map <[], f32> {
      %0 = arith.constant 0.1 : f32
      %1 = nn.round %0 to bf16
      nn.yield %1 : f32
    }
    ```
  }];
  let arguments = (ins F32:$value, TypeAttr:$storage);
  let results = (outs F32:$result);
  let assemblyFormat = "$value `to` $storage attr-dict";
}

def NN_ReduceOp
    : NN_Op<"reduce", [NN_ReadsSizes, RecursiveMemoryEffects, SingleBlock]> {
  let summary = "joins the values of a formula over further loops";
  let description = [{
    The loops are numbered on from those of the enclosing map, and the values
    may be joined in any order. `max` and `min` keep NaN. The body of a `dot`
    yields two factors: it is a sum of products that may use FMA, and the form
    of every matrix product and convolution.

    ```mlir
    func.func @product(%a: !nn.tensor<[8, 64], f32>, %b: !nn.tensor<[64, 8], f32>) {
      %y = nn.map <[8, 8], f32> {
        %sum = nn.reduce dot [64] -> f32 {
          %0 = nn.load %a[d0, d2] : !nn.tensor<[8, 64], f32> -> f32
          %1 = nn.load %b[d2, d1] : !nn.tensor<[64, 8], f32> -> f32
          nn.yield %0, %1 : f32, f32
        }
        nn.yield %sum : f32
      }
      return
    }
    ```

    The body of an `attend` yields a score and a value: it is the sum of the
    values, weighted by the softmax of the scores. The weights may be rounded
    to `weight_type`, and with `nan_as_zero` those that are NaN count as 0.
    Reductions do not nest, but for the one `dot` in the score of an `attend`,
    and one `dot` of integers in a `dot` of floats.

    With `part_length`, an `attend` takes only that many positions, from
    `d0 * part_length` on, and leaves their parts to be joined. Its result is not
    yet divided by the sum of the weights. The last two columns of the map are
    not evaluated: they get the highest score, and that sum.
  }];
  let arguments = (ins NN_Combiner:$combiner, NN_ExprListAttr:$extents,
                       OptionalAttr<TypeAttr>:$weight_type,
                       UnitAttr:$nan_as_zero,
                       OptionalAttr<NN_ExprAttr>:$part_length);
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

def NN_YieldOp : NN_Op<"yield", [Pure, Terminator]> {
  let summary = "the value of a formula, or the end of a routine's task";
  let description = [{
    ```mlir
    %ones = nn.map <[8], f32> {
      %0 = arith.constant 1.0 : f32
      nn.yield %0 : f32
    }
    ```
  }];
  let arguments = (ins Variadic<AnyType>:$values);
  let assemblyFormat = "($values^ `:` type($values))? attr-dict";
}
