// RUN: lapidary-opt %s --cpu x86-64-v3 --lapidary-schedule --convert-exec-to-code \
// RUN:   | FileCheck %s --implicit-check-not=arith.select --implicit-check-not=masked

// One tile spans this line, so its guards are constants: 7 positions by 3 taps,
// less the 2 that fall in the padding.

// CHECK-COUNT-19: arith.addf {{.*}} : vector<8xf32>
// CHECK-NOT: arith.addf
exec.kernel @sum [7, 32] {
^bb0(%x: memref<?xf32>, %y: memref<?xf32>):
  %sum = nn.reduce add [3] -> f32 {
    %zero = arith.constant 0.0 : f32
    %0 = nn.load %x[d0 * 32 + d2 * 32 + d1 - 32] if [d0 + d2 - 1, 7 - d0 - d2] else %zero : memref<?xf32> -> f32
    nn.yield %0 : f32
  }
  exec.store %sum, %y[d0 * 32 + d1] : f32, memref<?xf32>
}
