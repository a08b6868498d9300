// RUN: lapidary-opt %s | lapidary-opt | FileCheck %s

// CHECK: exec.kernel @negate [s0] takes [s0<max 100, typical 8>]
exec.kernel @negate [s0] takes [s0<max 100, typical 8>] {
^bb0(%x: memref<?xf32>, %y: memref<?xf32>):
  %0 = nn.load %x[d0] : memref<?xf32> -> f32
  %1 = arith.negf %0 : f32
  // CHECK: exec.store %{{.*}}, %{{.*}}[d0] : f32, memref<?xf32>
  exec.store %1, %y[d0] : f32, memref<?xf32>
}

// CHECK: exec.program
exec.program {
  nn.input_size s0<max 100, typical 8>
  %x = exec.input 0 : memref<?xf32>
  // CHECK: exec.output 0 [s0 + 1]
  %y = exec.output 0 [s0 + 1] : memref<?xf32>
  // CHECK: exec.view %{{.*}}[4]
  %rest = exec.view %y[4] : memref<?xf32> -> memref<?xf32>
  // CHECK: exec.launch @negate(%{{.*}}, %{{.*}}) with [s0] flops s0 bytes s0 * 8
  exec.launch @negate(%x, %rest) with [s0] flops s0 bytes s0 * 8 : memref<?xf32>, memref<?xf32>
}
