include "dialects/exec/ExecBase.td"
include "mlir/IR/BuiltinAttributeInterfaces.td"
include "mlir/IR/SymbolInterfaces.td"

def Exec_LocationAttr : Attr<LocationAttr.predicate, "location"> {
  let storageType = "::mlir::LocationAttr";
  let returnType = "::mlir::Location";
  let convertFromStorage = "::mlir::Location($_self)";
}

class Exec_HostOp<string mnemonic, list<Trait> traits = []>
    : Exec_Op<mnemonic, !listconcat(traits, [
          ParentOneOf<["ProgramOp", "nn::IfOp", "nn::LoopOp"]>])>;

def Exec_KernelOp : Exec_Op<"kernel", [IsolatedFromAbove, NN_DefinesSizes,
                                       SingleBlock, Symbol]> {
  let summary = "a formula that is evaluated and stored at every index";
  let description = [{
    The indices are independent, so a back end may visit them in any order and
    at once. The last buffer is written, and no element of it is read. The last
    loop is the one that is densest in memory.

    It sees no symbols but those that it `takes`. Their ranges cover all its
    launches, and their typical values are the largest among those.

    ```mlir
    exec.kernel @negate [s0] takes [s0<typical 64>] {
    ^bb0(%x: memref<?xf32>, %y: memref<?xf32>):
      %0 = nn.load %x[d0] : memref<?xf32> -> f32
      %1 = arith.negf %0 : f32
      exec.store %1, %y[d0] : f32, memref<?xf32>
    }
    ```

    A kernel may instead hold the body of an `nn.routine`, which reads and
    writes the last `written` buffers.
  }];
  let arguments = (ins SymbolNameAttr:$sym_name, NN_ExprListAttr:$extents,
                       DefaultValuedAttr<I64Attr, "1">:$written,
                       DefaultValuedAttr<NN_SizeListAttr,
                           "ArrayRef<SizeSymbol>()">:$sizes);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "$sym_name `` $extents (`takes` `` $sizes^)? $region attr-dict";
  let hasRegionVerifier = 1;
  let extraClassDeclaration = [{
    bool isRoutine();
    /// The end of a kernel that is no routine.
    StoreOp getStore();
    Index getSymbols() { return getExprs(getSizes()); }
    /// As `nn::Sizes` has them.
    int64_t getTypical(const Expr &expr);
    SizeRange getRange(const Expr &expr);
  }];
}

def Exec_StoreOp : Exec_Op<"store", [Terminator, HasParent<"KernelOp">]> {
  let summary = "rounds a kernel's value to the element type, and stores it";
  let description = [{
    ```mlir
    exec.kernel @ones [4, 8] {
    ^bb0(%y: memref<?xf16>):
      %0 = arith.constant 1.0 : f32
      exec.store %0, %y[d0 * 8 + d1] : f32, memref<?xf16>
    }
    ```
  }];
  let arguments = (ins AnyType:$value, AnyMemRef:$buffer, NN_ExprAttr:$offset);
  let assemblyFormat = [{
    $value `,` $buffer `[` custom<Expr>($offset) `]` attr-dict
    `:` type($value) `,` type($buffer)
  }];
}

def Exec_ProgramOp : Exec_Op<"program", [
    DeclareOpInterfaceMethods<SymbolUserOpInterface>, IsolatedFromAbove,
    NoTerminator, SingleBlock]> {
  let summary = "what the host does in one run of the model";
  let description = [{
    ```mlir
    exec.program {
      nn.input_size s0<typical 64>
      nn.require s0 - 1, "the input is empty" (s0, 1)
      %y = exec.output 0 [0, s0] : memref<?xf32>
    }
    ```
  }];
  let arguments = (ins DefaultValuedAttr<I64Attr, "0">:$arena_count);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "$region attr-dict";
  let hasRegionVerifier = 1;
}

def Exec_InputOp : Exec_HostOp<"input"> {
  let summary = "the elements of one of the model's inputs";
  let description = [{
    `fallback` is what the input holds if the caller leaves it unset.

    ```mlir
    exec.program {
      %x = exec.input 0 {fallback = dense<0.5> : tensor<f32>} : memref<?xf32>
    }
    ```
  }];
  let arguments = (ins I64Attr:$index, OptionalAttr<ElementsAttr>:$fallback);
  let results = (outs AnyMemRef:$result);
  let assemblyFormat = "$index attr-dict `:` type($result)";
}

def Exec_OutputOp : Exec_HostOp<"output"> {
  let summary = "memory for one of the model's outputs";
  let description = [{
    ```mlir
    exec.program {
      %y = exec.output 0 [1, 1000] : memref<?xf32>
    }
    ```
  }];
  let arguments = (ins I64Attr:$index, NN_ExprListAttr:$shape);
  let results = (outs AnyMemRef:$result);
  let assemblyFormat = "$index `` $shape attr-dict `:` type($result)";
}

def Exec_ConstantOp : Exec_HostOp<"constant", [Pure]> {
  let summary = "read-only elements among the library's weights";
  let description = [{
    ```mlir
    exec.program {
      %w = exec.constant dense<[1.0, 2.0]> : tensor<2xf32> -> memref<?xf32>
    }
    ```
  }];
  let arguments = (ins ElementsAttr:$value);
  let results = (outs AnyMemRef:$result);
  let assemblyFormat = "$value attr-dict `->` type($result)";
}

def Exec_AllocOp : Exec_HostOp<"alloc"> {
  let summary = "a temporary buffer that has no place yet";
  let description = [{
    `exec-plan-arena` turns each into a view of an arena.

    ```mlir
    exec.program {
      %scores = exec.alloc 4000 : memref<?xf32>
    }
    ```
  }];
  let arguments = (ins NN_ExprAttr:$bytes);
  let results = (outs AnyMemRef:$result);
  let assemblyFormat = "custom<Expr>($bytes) attr-dict `:` type($result)";
}

def Exec_ArenaOp : Exec_HostOp<"arena"> {
  let summary = "the session's memory for temporary buffers";
  let description = [{
    A block of the program has one, and one more each time that data has decided
    a size. What a branch or a step passes on has arenas of its own.

    An arena that must grow moves, and takes its first `kept` bytes along.

    ```mlir
    exec.program {
      %arena = exec.arena 0 bytes 4096 kept 0 : memref<?xi8>
    } {arena_count = 1 : i64}
    ```
  }];
  let arguments = (ins NN_ExprAttr:$index, NN_ExprAttr:$bytes, NN_ExprAttr:$kept);
  let results = (outs AnyMemRef:$result);
  let assemblyFormat = [{
    custom<Expr>($index) `bytes` custom<Expr>($bytes) `kept` custom<Expr>($kept)
    attr-dict `:` type($result)
  }];
}

def Exec_ViewOp : Exec_HostOp<"view", [NN_ReadsSizes]> {
  let summary = "a buffer that starts some bytes into another";
  let description = [{
    ```mlir
    exec.program {
      %y = exec.output 0 [2, 8] : memref<?xf32>
      %second_row = exec.view %y[32] : memref<?xf32> -> memref<?xf32>
    }
    ```
  }];
  let arguments = (ins AnyMemRef:$source, NN_ExprAttr:$offset);
  let results = (outs AnyMemRef:$result);
  let assemblyFormat = [{
    $source `[` custom<Expr>($offset) `]` attr-dict
    `:` type($source) `->` type($result)
  }];
}

def Exec_LaunchOp : Exec_HostOp<"launch", [
    DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let summary = "runs a kernel to its end";
  let description = [{
    `flops` and `bytes` estimate the work, for the thread pool and the profile.
    `checks` are the nodes to blame if the kernel meets an index out of range.
    It runs `with` a value for each symbol that the kernel takes.

    ```mlir
    exec.kernel @count [s0] takes [s0<typical 64>] {
    ^bb0(%y: memref<?xi64>):
      %0 = nn.index d0
      exec.store %0, %y[d0] : i64, memref<?xi64>
    }
    exec.program {
      nn.input_size s3<typical 64>
      %y = exec.output 0 [s3] : memref<?xi64>
      exec.launch @count(%y) with [s3] flops 0 bytes s3 * 8 : memref<?xi64>
    }
    ```
  }];
  let arguments = (ins FlatSymbolRefAttr:$kernel, Variadic<AnyMemRef>:$buffers,
                       DefaultValuedAttr<NN_ExprListAttr,
                                         "ArrayRef<Expr>()">:$sizes,
                       NN_ExprAttr:$flops, NN_ExprAttr:$bytes,
                       OptionalAttr<Exec_LocationAttr>:$checks);
  let assemblyFormat = [{
    $kernel `(` $buffers `)` (`with` `` $sizes^)? `flops` custom<Expr>($flops)
    `bytes` custom<Expr>($bytes) attr-dict `:` type($buffers)
  }];
}

def Exec_CallOp : Exec_HostOp<"call"> {
  let summary = "runs the C function of an `nn.call`";
  let description = [{
    The last `written` buffers are its results. `shapes` has a list of
    expressions for each buffer.

    ```mlir
    exec.program {
      %x = exec.input 0 : memref<?xi64>
      %y = exec.output 0 [4] : memref<?xi64>
      exec.call "lower"(%x, %y) {dtypes = array<i64: 8, 8>, payload = "",
                                 shapes = [#nn<exprs[4]>, #nn<exprs[4]>], written = 1 : i64}
          : memref<?xi64>, memref<?xi64>
    }
    ```
  }];
  let arguments = (ins StrAttr:$callee, Variadic<AnyMemRef>:$buffers,
                       I64Attr:$written, ArrayAttr:$shapes,
                       DenseI64ArrayAttr:$dtypes, StrAttr:$payload);
  let assemblyFormat = "$callee `(` $buffers `)` attr-dict `:` type($buffers)";
}
