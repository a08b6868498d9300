// RUN: lapidary-opt %s --cpu x86-64-v2 --lapidary-schedule --convert-exec-to-code | FileCheck %s --check-prefix=V2 --implicit-check-not=f16
// RUN: lapidary-opt %s --cpu x86-64-v3 --lapidary-schedule --convert-exec-to-code | FileCheck %s --check-prefix=V3

// Without F16C, float16 is converted in integers, so no helper is called.

// V2: llvm.load {{.*}} -> vector<4xi16>
// V2: llvm.store {{.*}} : vector<4xf32>
// V3: arith.extf {{.*}} : vector<8xf16> to vector<8xf32>
exec.kernel @widen [64] {
^bb0(%x: memref<?xf16>, %y: memref<?xf32>):
  %0 = nn.load %x[d0] : memref<?xf16> -> f32
  exec.store %0, %y[d0] : f32, memref<?xf32>
}
