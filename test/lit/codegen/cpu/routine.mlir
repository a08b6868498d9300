// RUN: lapidary-opt %s --cpu x86-64-v3 --lapidary-schedule --convert-exec-to-code | FileCheck %s

// A routine keeps its statements, in scalar code. Its variables are on the stack, for LLVM to put
// in registers, and its writes round like any store.

// CHECK: %[[SUM:.*]] = llvm.alloca %{{.*}} x f32
// CHECK: scf.for
// CHECK: llvm.store %{{.*}}, %[[SUM]]
// CHECK: scf.for
// CHECK: llvm.load %[[SUM]]
// CHECK: arith.addf
// CHECK: arith.truncf %{{.*}} : f32 to f16
exec.kernel @running_sum [s0] takes [s0<typical 64>, s1<typical 64>] {
^bb0(%x: memref<?xf16>, %y: memref<?xf16>):
  %zero = arith.constant 0.0 : f32
  %first = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %length = nn.index s1
  %sum = nn.variable : memref<1xf32>
  nn.write %zero, %sum[0] : f32, memref<1xf32>
  scf.for %k = %first to %length step %one : i64 {
    %0 = nn.read %sum[0] : memref<1xf32> -> f32
    %1 = nn.load %x[d0 * s1 + x0] (%k) : memref<?xf16> -> f32
    %2 = arith.addf %0, %1 : f32
    nn.write %2, %sum[0] : f32, memref<1xf32>
    nn.write %2, %y[d0 * s1 + x0] (%k) : f32, memref<?xf16>
  }
  nn.yield
}
