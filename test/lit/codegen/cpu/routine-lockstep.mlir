// RUN: lapidary-opt %s --cpu x86-64-v3 --lapidary-schedule --convert-exec-to-code | FileCheck %s

// Neighbouring tasks run as one vector if data gives them all the same loop and the same row.

// CHECK: scf.for
// CHECK: scf.for %{{.*}} : i64 {
// CHECK: llvm.store %{{.*}} : vector<8xf32>
exec.kernel @clear_rows [s0, 8] takes [s0<typical 64>] {
^bb0(%counts: memref<?xi64>, %y: memref<?xf32>):
  %zero = arith.constant 0.0 : f32
  %first = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %count = nn.load %counts[d0] : memref<?xi64> -> i64
  scf.for %row = %first to %count step %one : i64 {
    nn.write %zero, %y[x0 * s0 * 8 + d0 * 8 + d1] (%row) : f32, memref<?xf32>
  }
  nn.yield
}
