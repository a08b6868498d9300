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

def PackOperands : Pass<"nn-pack-operands", "::mlir::ModuleOp"> {
  let summary = "Lays the operands of each `dot` out for the target's tiles";
  let options = [
    Option<"panelWidth", "panel-width", "int64_t", "16",
           "How many columns lie together in a packed operand">,
    Option<"sharedTiles", "shared-tiles", "bool", "false",
           "Tiles are copied to a GPU's shared memory, and need no panels">
  ];
}

def FuseAttention : Pass<"nn-fuse-attention", "::mlir::ModuleOp"> {
  let summary = "Makes one `attend` of a product, a softmax and a product";
  let description = [{
    The scores and the weights then never reach memory. Whatever lies between
    the first product and the softmax stays as it is, such as a scale or a mask.
  }];
}

def SplitReductions : Pass<"nn-split-reductions", "::mlir::ModuleOp"> {
  let summary = "Cuts a long reduction with few results into parts";
  let description = [{
    One map reduces each part, so that a whole GPU has work, and the original
    joins the parts. Unlike atomic additions, that has a fixed order.
  }];
}

def ExpandMath : Pass<"nn-expand-math", "::mlir::ModuleOp"> {
  let summary = "Replaces float32 exp, log, erf and tanh with polynomials";
  let description = [{
    They are plain arithmetic, so they vectorize on any target. Other functions,
    and all in double, are left as double `math` ops for the target's library.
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

def PlanArena : Pass<"exec-plan-arena", "::mlir::ModuleOp"> {
  let summary = "Places the temporary buffers in one arena, by their lifetimes";
}
