include "mlir/Pass/PassBase.td"

def FoldBatchNormalization : Pass<"onnx-fold-batchnorm", "::mlir::ModuleOp"> {
  let summary = "Absorbs a BatchNormalization into the Conv before it";
  let description = [{
    The new weights and bias are written as ops on the old ones, and are left
    for constant folding to compute.
  }];
}

def ConvertOnnxToNN : Pass<"convert-onnx-to-nn", "::mlir::ModuleOp"> {
  let summary = "Legalizes every node, or says why it cannot be";
  let description = [{
    Each node goes through its lowering in the registry, which also gives its
    shape. A rejected node does not stop the pass, so that one run reports all.
  }];
  let options = [
    Option<"wideRounding", "wide-rounding", "bool", "false",
           "Keep 16-bit intermediates in float32">
  ];
  let dependentDialects = ["::lapidary::nn::NNDialect"];
}

def LayOutState : Pass<"nn-lay-out-state", "::mlir::ModuleOp"> {
  let summary = "Stores what a session keeps with its growing axis first";
  let description = [{
    For each pair in the function's `nn.states`, it finds the axis along which
    the graph appends, and where the other sizes come from in the first run. That
    axis goes to the front of the argument, of the result, and of the branches,
    concatenations and routines between them. The result then starts with the
    argument, so planning lets it grow where it is.
  }];
}

def NarrowProducts : Pass<"nn-narrow-products", "::mlir::ModuleOp"> {
  let summary = "Gives products of bytes the form that the machine multiplies";
  let description = [{
    The zero points leave the sum, and the bytes get the signedness of the
    table's row.
  }];
}

def ApplyPrecision : Pass<"nn-apply-precision", "::mlir::ModuleOp"> {
  let summary = "Gives products of floats the narrower arithmetic that is asked for";
  let description = [{
    A `dot` may name its own in `nn.precision`, and have the ranges of its
    input's channels in `nn.calibration`. Those give each activation a grid of
    codes, whose steps move into the weights; without them, each run finds the
    scales. An activation is converted where it is computed. The weights' codes
    are formulas, which constant folding computes.
  }];
  let options = [
    Option<"precision", "precision", "std::string", [{"full"}],
           "For a layer that names none: full, bf16, int8 or int4">
  ];
}

def KeepWeightsNarrow : Pass<"nn-keep-weights-narrow", "::mlir::ModuleOp"> {
  let summary = "Widens constant weights where they are read, and not before";
  let description = [{
    The formula of a DequantizeLinear or a Cast of weights goes into the product
    or the gather that reads them, so that folding stores no wide copy. Elements
    of 4 and 2 bits share bytes, and a product gets a loop over its blocks.
  }];
}

def PropagateLayouts : Pass<"nn-propagate-layouts", "::mlir::ModuleOp"> {
  let summary = "Folds views into loads, and lays results out like operands";
  let description = [{
    Transposes, slices, broadcasts and most reshapes become indices in their
    users' loads. A map that then reads its main operand out of order is
    permuted to match, with a view behind it. So the channels-last layout of a
    convolution carries on through a CNN, and attention heads are never copied.
  }];
}

def FuseMaps : Pass<"nn-fuse-maps", "::mlir::ModuleOp"> {
  let summary = "Computes a map inside its user, where that repeats no work";
  let description = [{
    One rule gives elementwise chains, the epilogues of matrix products and
    convolutions, and softmax and norms in one pass over each row.
  }];
}

def MergeProducts : Pass<"nn-merge-products", "::mlir::ModuleOp"> {
  let summary = "Makes one product of several that share their rows";
  let description = [{
    Their constants are joined along the columns, and so are their biases.
    Products stay apart if that would store a weight twice.
  }];
}

def LiftTinyWeights : Pass<"nn-lift-tiny-weights", "::mlir::ModuleOp"> {
  let summary = "Scales up the filters that are tiny throughout";
  let description = [{
    This is for a product with subnormal weights, on a machine that is slow to
    multiply those. Each such filter is scaled by a power of two, and its sums
    are scaled back.
  }];
}

def DropSubnormals : Pass<"nn-drop-subnormals", "::mlir::ModuleOp"> {
  let summary = "Takes subnormal weights as 0, where no sum depends on them";
  let description = [{
    This too is for a machine that is slow to multiply them. A pass over the
    product's inputs shows that larger terms outweigh them. Where it does not,
    the other side of an `nn.if` has all the weights.
  }];
}

def ApplyWinograd : Pass<"nn-apply-winograd", "::mlir::ModuleOp"> {
  let summary = "Computes 3x3 convolutions with fewer products, where that pays";
  let description = [{
    A convolution becomes a routine that transforms tiles of the image, a batch
    of matrix products, and a routine that interpolates and runs the epilogue. A
    cost model picks tiles of 4x4 or 2x2 pixels, or leaves it alone: the larger
    the tile, the fewer the products, but the more weights there are to read.

    Two more products in the batch tell, for each tile and feature, whether the
    results depend on their own windows alone. Where they may not, the last
    routine sums the windows term by term. A `dot` that is `nn.approximate` has
    no such check. Nor does one of bytes, whose transforms and products are exact
    in int16 and int32.
  }];
}

def MultiplyBlocks : Pass<"nn-multiply-blocks", "::mlir::ModuleOp"> {
  let summary = "Sums the blocks of a quantized product in integers";
  let description = [{
    Where both factors are codes with a scale for each block, a `dot` of floats
    over the blocks holds one of integers. The zero points leave that sum, and
    the weights are reordered for a shift and a mask to unpack a whole vector.
  }];
}

def FillVectors : Pass<"nn-fill-vectors", "::mlir::ModuleOp"> {
  let summary = "Finds whole vectors for convolutions that have few features";
  let description = [{
    Narrow groups share a vector, each lane of which reads its own group's
    channels. Any other convolution with few features is computed in planes, so
    that a vector runs along a line of the image.
  }];
}

def TransposeTables : Pass<"nn-transpose-tables", "::mlir::ModuleOp"> {
  let summary = "Transposes once what many formulas would gather";
  let description = [{
    A map keeps the layout of its largest operand, so a small one may lie the
    other way, as the sines and cosines of a rotary embedding do. If elementwise
    maps and the queries of attentions read such a tensor many times over, they
    share one transposed copy.
  }];
}

def PackOperands : Pass<"nn-pack-operands", "::mlir::ModuleOp"> {
  let summary = "Lays the operands of each `dot` out for the target's tiles";
  let description = [{
    For registers, a product's columns go in panels, with as many elements of a
    column together as the machine's rows of the table take. For shared memory,
    each operand is made dense along the depth.

    Where an input or a cache would be packed for rows that may be few, a branch
    does that only in the runs that have enough. A gather of the same weights
    reads them there, so that tied embeddings are stored once.
  }];
}

def CutBands : Pass<"nn-cut-bands", "::mlir::ModuleOp"> {
  let summary = "Runs a chain of large tensors a band of rows at a time";
  let description = [{
    The tensors within the chain then stay in the cache, and take little memory:
    the wide layers of a CNN, the images of a batch, Winograd's tiles. The bands
    are the steps of an `nn.loop`, and each run works out how many it needs.
    They overlap where a window slides over them.
  }];
  let options = [
    Option<"givenBytes", "band-bytes", "int64_t", "0",
           "The size to which a tensor is cut, in place of the machine's cache">
  ];
}

def FuseAttention : Pass<"nn-fuse-attention", "::mlir::ModuleOp"> {
  let summary = "Makes one `attend` of a product, a softmax and a product";
  let description = [{
    The scores and the weights then never reach memory. Whatever lies between
    the first product and the softmax stays as it is, such as a scale or a mask.

    On a CPU the `attend` also takes over repeated heads and the formulas of its
    operands and masks. Where the queries may be few, it takes the keys in parts.
  }];
}

def SaveLaunches : Pass<"nn-save-launches", "::mlir::ModuleOp"> {
  let summary = "Removes the small maps that would each cost a GPU a launch";
  let description = [{
    A map that repeats an earlier one goes, such as the mask that each layer of
    a transformer builds. A cheap function of some columns of a product, such
    as the scale of its queries, joins that product's epilogue.
  }];
}

def SplitReductions : Pass<"nn-split-reductions", "::mlir::ModuleOp"> {
  let summary = "Cuts a long reduction with few results into parts";
  let description = [{
    One map reduces each part, so that a whole GPU or all threads have work, and
    the original joins the parts. Unlike atomic additions, that has a fixed order.
  }];
}

def HoistInvariants : Pass<"nn-hoist-invariants", "::mlir::ModuleOp"> {
  let summary = "Moves work out of loops, and into the one side of a branch that needs it";
  let description = [{
    Constants leave branches too, since folding looks only outside of them. So
    the weights of a recurrent layer or of a branch are packed like any others.
    What is no constant, and only one side of a branch needs, moves into that.
  }];
}

def ExpandMath : Pass<"nn-expand-math", "::mlir::ModuleOp"> {
  let summary = "Replaces the transcendental functions with polynomials";
  let description = [{
    They are plain arithmetic with no branch, so they vectorize on any target.
    A `math.sin`, `math.cos` or `math.tan` stays beside its polynomial, and is
    selected for a huge angle; code generation skips it while no lane has one.
    In a map with an approximate reduction, erf, tanh, a Sigmoid that is only a
    factor, and the exponentials of other activations have shorter formulas.
  }];
}

def ConvertNNToExec : Pass<"convert-nn-to-exec", "::mlir::ModuleOp"> {
  let summary = "Makes a kernel of each map, and a buffer of each tensor";
  let description = [{
    A result is computed where it is wanted: in an output, or in its part of a
    concatenation. Equal kernels are made once.
  }];
  let dependentDialects = ["::lapidary::exec::ExecDialect"];
}

def FoldConstants : Pass<"exec-fold-constants", "::mlir::ModuleOp"> {
  let summary = "Runs the launches that depend on no input";
  let description = [{
    They run in this process, and their results join the weights. So no op has a
    folder of its own, and packing weights takes no code but its map. The bytes
    of a constant are freed when its last reader has run.
  }];
}

def ExamineWeights : Pass<"exec-examine-weights", "::mlir::ModuleOp"> {
  let summary = "Marks the products whose weights allow a shorter way";
  let description = [{
    The weights must be constants, in every launch of the kernel.

    | mark | the weights are | so |
    |---|---|---|
    | `nn.skips_padding` | finite | zeros of padding need not be multiplied |
    | `nn.no_tiny_weights` | bfloat16, and 0 or at least 2^-56 in magnitude | an instruction that flushes needs a check of the other factor only |
    | `nn.small_pairs` | bytes, in pairs whose sums are at most 128 in magnitude | a pair's products with unsigned bytes cannot saturate 16 bits |
  }];
}

def PlanArena : Pass<"exec-plan-arena", "::mlir::ModuleOp"> {
  let summary = "Places the temporary buffers in one arena, by their lifetimes";
  let options = [
    Option<"separate", "separate", "bool", "false",
           "Give each buffer an arena of its own, for a memory checker to watch">
  ];
}
