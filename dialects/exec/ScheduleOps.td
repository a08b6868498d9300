include "dialects/exec/ExecBase.td"
include "dialects/exec/StageKind.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Exec_ScheduleOp : Exec_Op<"schedule", [
    IsolatedFromAbove, NoTerminator, SingleBlock, HasParent<"::mlir::ModuleOp">,
    DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let summary = "how one variant of the machine runs a kernel";
  let description = [{
    The kernel says what is computed, and this says in which order and where. It
    holds the memory that a thread needs, and the stages that run, in order, for
    each block of the kernel's loops. Its symbols are those of the kernel.

    A kernel may have several schedules for one variant. Each runs `when` none of
    its guards is negative, and at most one may hold. Nothing checks that they
    cover every size. One that starts with
    a `library` stage takes the other's place where that library is at hand. A
    variant that extends another has schedules only for the kernels that gain.

    With `one_stream`, it also depends on the processor: whether that reads memory
    faster in one stream than in several.

    `updates` lists the buffers, by position, that are both read and written.
    `threads` is how many threads work on a block together. They may take as many
    registers as leave room for `resident` blocks on one multiprocessor.

    ```mlir
    exec.kernel @negate [64, 256] {
    ^bb0(%x: memref<?xf32>, %y: memref<?xf32>):
      %0 = nn.load %x[d0 * 256 + d1] : memref<?xf32> -> f32
      %1 = arith.negf %0 : f32
      exec.store %1, %y[d0 * 256 + d1] : f32, memref<?xf32>
    }
    exec.schedule @negate for "x86-64-v3" {
      exec.stage rows loops [64, 256] block [8, 256] tile [1, 8] lanes 8
    }
    ```
  }];
  let arguments = (ins FlatSymbolRefAttr:$kernel, StrAttr:$variant,
                       OptionalAttr<NN_ExprListAttr>:$guards,
                       OptionalAttr<BoolAttr>:$one_stream,
                       OptionalAttr<DenseI64ArrayAttr>:$updates,
                       DefaultValuedAttr<ConfinedAttr<I64Attr, [IntPositive]>, "1">:$threads,
                       OptionalAttr<ConfinedAttr<I64Attr, [IntPositive]>>:$resident);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    $kernel `for` $variant (`when` `` $guards^)? (`one_stream` $one_stream^)?
    (`updates` $updates^)? (`threads` $threads^)? (`resident` $resident^)?
    $region attr-dict
  }];
  let hasRegionVerifier = 1;
  let extraClassDeclaration = [{
    ::llvm::SmallVector<StageOp, 2> getStages();
    bool usesLibrary();
  }];
}

def Exec_ScratchOp : Exec_Op<"scratch", [HasParent<"ScheduleOp">]> {
  let summary = "memory that the threads of one block have to themselves";
  let description = [{
    It lies on a CPU thread's stack, or in a GPU's shared memory. The stages that
    take it know it by its `role`.

    ```mlir
    exec.kernel @product [60, 64] {
    ^bb0(%a: memref<?xf32>, %b: memref<?xf32>, %y: memref<?xf32>):
      %sum = nn.reduce dot [2048] -> f32 {
        %0 = nn.load %a[d0 * 2048 + d2] : memref<?xf32> -> f32
        %1 = nn.load %b[d2 * 64 + d1] : memref<?xf32> -> f32
        nn.yield %0, %1 : f32, f32
      }
      exec.store %sum, %y[d0 * 64 + d1] : f32, memref<?xf32>
    }
    exec.schedule @product for "x86-64-v4" {
      %sums = exec.scratch "sums" : memref<3840xf32>
      exec.stage product loops [60, 64, 2048] block [60, 64, 683] tile [6, 64, 4]
          lanes 16 dot "fma" scratch(%sums : memref<3840xf32>)
    }
    ```
  }];
  let arguments = (ins StrAttr:$role);
  let results = (outs Res<AnyStaticShapeMemRef, "", [MemAlloc]>:$result);
  let assemblyFormat = "$role attr-dict `:` type($result)";
  let extraClassDeclaration = [{
    int64_t countBytes();
  }];
}

def Exec_StageOp : Exec_Op<"stage", [HasParent<"ScheduleOp">]> {
  let summary = "a nest of loops, cut into blocks and then into tiles";
  let description = [{
    Each of the `loops` has an entry in `block` and in `tile`. A block is what one
    task does; along a loop that is summed, it is a slice, whose sums wait for
    the next. A tile is what one step has in registers, in vectors of `lanes`;
    along a loop that is summed, it is how far that is unrolled.

    | kind | loops | work |
    |---|---|---|
    | `statements` | the kernel's | a routine's body |
    | `rows` | the kernel's | the formula, along each row |
    | `transpose` | the kernel's | the same in tiles that span a second loop: a square whose loads are transposed, or a vector of short rows |
    | `keep_terms` | the kernel's | reduces a row, and leaves each term in the result, for `rows` to read back |
    | `window` | the kernel's, and the window's | a window that slides over vectors of channels; with a `dot`, on words of bytes from its lines |
    | `product` | batches, rows, columns, and the steps of `dot` | a matrix product or a convolution, and its epilogue |
    | `attend_tiles` | batches, rows, columns, keys, depth | an attention, through a transposed copy of each block of keys; with a `dot`, in int16 |
    | `attend_rows` | the same | an attention for a few rows, which reads the keys where they lie |
    | `pack_columns` | as the `product` after it | copies a slice of the columns to scratch memory, as `dot` takes them |

    On a GPU a block is what a block of threads does, and a tile what one thread
    does, or one warp where the `lanes` are a warp's. Where a block has several
    warps for each tile, they share each step's depth. The slices of a depth go to
    the blocks of a cluster. `statements` and `product`
    are as above, with the kernel's loops joined, and there are these:

    | kind | loops | work |
    |---|---|---|
    | `elements` | all results | the formula |
    | `transpose` | others, rows, columns | the same, with what is read across the rows in scratch memory |
    | `team_rows` | rows, columns | some neighbouring threads reduce a row, and then write it |
    | `team_terms` | all results | some neighbouring threads share the terms of a result |
    | `team_results` | all results | the same, but neighbouring threads have neighbouring results |
    | `scores` | batches, queries, keys, depth | an attention's weights, for each step of the `product` after it |
    | `finish` | batches, rows, columns | the epilogue of the `product` before it, whose scratch memory it takes over |
    | `library` | batches, rows, columns, depth | a vendor's product, into the result |

    `dot` names a row of the variant's table. `prefetch_columns` fetches the next
    slice of the weights meanwhile, and `prefetch_result` what the epilogue
    touches. With `loop_epilogue`, the rest of the formula is a loop over a
    tile's rows.

    ```mlir
    exec.kernel @copy [4096] {
    ^bb0(%x: memref<?xf32>, %y: memref<?xf32>):
      %0 = nn.load %x[d0] : memref<?xf32> -> f32
      exec.store %0, %y[d0] : f32, memref<?xf32>
    }
    exec.schedule @copy for "neon" {
      exec.stage rows loops [4096] block [2048] tile [4] lanes 4
    }
    ```
  }];
  let arguments = (ins Exec_StageKind:$kind, NN_ExprListAttr:$loops,
                       NN_ExprListAttr:$block, DenseI64ArrayAttr:$tile,
                       ConfinedAttr<I64Attr, [IntPositive]>:$lanes,
                       OptionalAttr<StrAttr>:$dot,
                       Variadic<AnyStaticShapeMemRef>:$scratch,
                       UnitAttr:$prefetch_columns, UnitAttr:$prefetch_result,
                       UnitAttr:$loop_epilogue);
  let builders = [
    OpBuilder<(ins "StageKind":$kind, "const Tiling &":$tiling, "int64_t":$lanes,
                   CArg<"::mlir::ValueRange", "{}">:$scratch)>
  ];
  let assemblyFormat = [{
    $kind `loops` `` $loops `block` `` $block `tile` $tile `lanes` $lanes
    oilist(`dot` $dot | `scratch` `(` $scratch `:` type($scratch) `)` |
           `prefetch_columns` $prefetch_columns | `prefetch_result` $prefetch_result |
           `loop_epilogue` $loop_epilogue)
    attr-dict
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    bool hasLoops(::llvm::ArrayRef<Expr> loops) { return getLoops() == loops; }
    /// The scratch memory that it takes as `role`, or null.
    ScratchOp findScratch(::llvm::StringRef role);
  }];
}
