// RUN: lapidary-opt %s --exec-plan-arena | FileCheck %s

exec.kernel @copy [] {
^bb0(%x: memref<?xf32>, %y: memref<?xf32>):
  %0 = nn.load %x[0] : memref<?xf32> -> f32
  exec.store %0, %y[0] : f32, memref<?xf32>
}

// A buffer takes the place of a dead one. Those of dynamic size go last.
// CHECK: %[[ARENA:.*]] = exec.arena 0 bytes s0 * 128 + 256 kept 0
// CHECK: exec.view %[[ARENA]][0]
// CHECK: exec.view %[[ARENA]][128]
// CHECK: exec.view %[[ARENA]][0]
// CHECK: exec.view %[[ARENA]][256]
exec.program {
  nn.input_size s0<typical 64>
  %a = exec.alloc 100 : memref<?xf32>
  %b = exec.alloc 100 : memref<?xf32>
  exec.launch @copy(%a, %b) flops 0 bytes 0 : memref<?xf32>, memref<?xf32>
  %c = exec.alloc 4 : memref<?xf32>
  exec.launch @copy(%b, %c) flops 0 bytes 0 : memref<?xf32>, memref<?xf32>
  %d = exec.alloc s0 * 128 : memref<?xf32>
  exec.launch @copy(%c, %d) flops 0 bytes 0 : memref<?xf32>, memref<?xf32>
}
