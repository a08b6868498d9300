// RUN: lapidary-opt %s --cpu x86-64-v3 --lapidary-schedule --convert-exec-to-code | FileCheck %s

// A column's 64,000 terms are taken in 2,000 runs of 32. Each run is added to a
// total, and what that addition loses starts the next.

// CHECK-DAG: %[[COUNT:.*]] = arith.constant 2000 :
// CHECK: scf.for {{.*}} to %[[COUNT]]
// CHECK: %[[PART:.*]] = scf.for
// CHECK: %[[BEFORE:.*]] = llvm.load volatile %[[TOTAL:.*]] :
// CHECK-NEXT: %[[AFTER:.*]] = arith.addf %[[BEFORE]], %[[PART]]
// CHECK-NEXT: llvm.store volatile %[[AFTER]], %[[TOTAL]]
// CHECK-NEXT: %[[GAINED:.*]] = arith.subf %[[AFTER]], %[[BEFORE]]
// CHECK-NEXT: arith.subf %[[PART]], %[[GAINED]]
exec.kernel @sum [8] {
^bb0(%x: memref<?xf32>, %y: memref<?xf32>):
  %sum = nn.reduce add [64000] -> f32 {
    %0 = nn.load %x[d0 + d1 * 8] : memref<?xf32> -> f32
    nn.yield %0 : f32
  }
  exec.store %sum, %y[d0] : f32, memref<?xf32>
}
