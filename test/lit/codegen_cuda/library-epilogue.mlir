// RUN: lapidary-opt %s --target cuda --cublas required --lapidary-schedule --convert-exec-to-code | FileCheck %s

// cuBLASLt leaves the rounded product in the result, and a second kernel goes
// on from there, in place.

// CHECK: gpu.func @rounded_epilogue(%{{.*}}, %{{.*}}, %[[Y:.*]]: !llvm.ptr<1>)
// CHECK-NOT: invariant
// CHECK: %[[AT:.*]] = llvm.getelementptr %[[Y]]
// CHECK: llvm.load %[[AT]]
// CHECK: arith.negf
// CHECK: llvm.store %{{.*}}, %[[AT]]
exec.kernel @rounded [16, 16] {
^bb0(%a: memref<?xf16>, %b: memref<?xf16>, %y: memref<?xf16>):
  %sum = nn.reduce dot [16] -> f32 {
    %0 = nn.load %a[d0 * 16 + d2] : memref<?xf16> -> f32
    %1 = nn.load %b[d2 * 16 + d1] : memref<?xf16> -> f32
    nn.yield %0, %1 : f32, f32
  }
  %2 = nn.round %sum to f16
  %3 = arith.negf %2 : f32
  exec.store %3, %y[d0 * 16 + d1] : f32, memref<?xf16>
}

// This formula needs the product unrounded, which the library cannot give.

// CHECK-NOT: @unrounded_epilogue
exec.kernel @unrounded [16, 16] {
^bb0(%a: memref<?xf16>, %b: memref<?xf16>, %y: memref<?xf16>):
  %sum = nn.reduce dot [16] -> f32 {
    %0 = nn.load %a[d0 * 16 + d2] : memref<?xf16> -> f32
    %1 = nn.load %b[d2 * 16 + d1] : memref<?xf16> -> f32
    nn.yield %0, %1 : f32, f32
  }
  %2 = arith.mulf %sum, %sum : f32
  exec.store %2, %y[d0 * 16 + d1] : f32, memref<?xf16>
}
