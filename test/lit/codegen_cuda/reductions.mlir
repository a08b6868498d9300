// RUN: lapidary-opt %s --target cuda --lapidary-schedule --convert-exec-to-code | FileCheck %s

// A warp covers a row of 128, and needs only shuffles to sum it.

// CHECK-LABEL: gpu.func @centre
// CHECK: llvm.load {{.*}} -> vector<4xf32>
// CHECK-COUNT-5: gpu.shuffle xor
// CHECK-NOT: gpu.barrier
// CHECK: llvm.store {{.*}} : vector<4xf32>, !llvm.ptr<1>
exec.kernel @centre [1000, 128] {
^bb0(%x: memref<?xf32>, %y: memref<?xf32>):
  %sum = nn.reduce add [128] -> f32 {
    %0 = nn.load %x[d0 * 128 + d2] : memref<?xf32> -> f32
    nn.yield %0 : f32
  }
  %1 = nn.load %x[d0 * 128 + d1] : memref<?xf32> -> f32
  %2 = arith.subf %1, %sum : f32
  exec.store %2, %y[d0 * 128 + d1] : f32, memref<?xf32>
}

// For sums of columns, neighbouring threads take neighbouring columns, and a
// team is spread over the warps.

// CHECK-LABEL: gpu.func @columns
// CHECK-COUNT-2: gpu.shuffle xor
// CHECK: llvm.store {{.*}} : f32, !llvm.ptr<3>
// CHECK-NEXT: gpu.barrier
// CHECK-COUNT-8: llvm.load {{.*}} : !llvm.ptr<3> -> f32
exec.kernel @columns [64] {
^bb0(%x: memref<?xf32>, %y: memref<?xf32>):
  %sum = nn.reduce add [1000] -> f32 {
    %0 = nn.load %x[d1 * 64 + d0] : memref<?xf32> -> f32
    nn.yield %0 : f32
  }
  exec.store %sum, %y[d0] : f32, memref<?xf32>
}
