// RUN: lapidary-opt %s --cpu x86-64-v3 --lapidary-schedule --convert-exec-to-code | FileCheck %s

// Weights are scaled once, into scratch memory, for all tiles of 6 rows by 2 vectors.

// CHECK: llvm.load {{.*}} -> vector<8xi8>
// CHECK: llvm.store {{.*}} : vector<8xf32>
// CHECK: scf.for {{.*}} -> ({{(vector<8xf32>, ){11}vector<8xf32>}})
// CHECK-NOT: vector<8xi8>
exec.kernel @product [12, 16] {
^bb0(%x: memref<?xf32>, %w: memref<?xi8>, %scales: memref<?xf32>, %y: memref<?xf32>):
  %sum = nn.reduce dot [64] -> f32 {
    %0 = nn.load %x[d0 * 64 + d2] : memref<?xf32> -> f32
    %1 = nn.load %w[d2 * 16 + d1] : memref<?xi8> -> i8
    %2 = nn.load %scales[d1] : memref<?xf32> -> f32
    %3 = arith.sitofp %1 : i8 to f32
    %4 = arith.mulf %3, %2 : f32
    nn.yield %0, %4 : f32, f32
  }
  exec.store %sum, %y[d0 * 16 + d1] : f32, memref<?xf32>
}
