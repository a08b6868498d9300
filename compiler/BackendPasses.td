include "mlir/Pass/PassBase.td"

def ScheduleKernels : Pass<"exec-schedule-kernels", "::mlir::ModuleOp"> {
  let summary = "Has the machine's back end say how each variant runs each kernel";
  let description = [{
    Every choice of loops, tiles, instructions and scratch memory is made here,
    and written as an `exec.schedule`.
  }];
}

def ConvertExecToCode : Pass<"convert-exec-to-code", "::mlir::ModuleOp"> {
  let summary = "Replaces the kernels with the code of their schedules";
  let description = [{
    This is what `compile` has the back end emit for each variant, and then hands
    to LLVM.
  }];
  let options = [
    Option<"variantName", "variant", "std::string", "",
           "One of the machine's variants; by default the first">
  ];
}
