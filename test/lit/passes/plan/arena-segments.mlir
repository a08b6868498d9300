// RUN: lapidary-opt %s --exec-plan-arena | FileCheck %s

exec.kernel @copy [] {
^bb0(%x: memref<?xi64>, %y: memref<?xi64>):
  %0 = nn.load %x[0] : memref<?xi64> -> i64
  exec.store %0, %y[0] : i64, memref<?xi64>
}

// A buffer joins the first arena that can know its size, and its check goes there too. The other
// arenas are never in use at once, so they have one number.

// CHECK: nn.require s0 - 1
// CHECK: %[[FIRST:.*]] = exec.arena 0 bytes s0 * 128
// CHECK: nn.read_size s1
// CHECK-NEXT: exec.view %[[FIRST]][0]
// CHECK: exec.arena 1 bytes s1 * 64
// CHECK: nn.if
// CHECK-NEXT: exec.arena 1 bytes s0 * 64
// CHECK: else
// CHECK-NEXT: exec.arena 1 bytes 64
// CHECK: arena_count = 2
!buffer = memref<?xi64>
exec.program {
  nn.input_size s0<typical 64>
  %a = exec.alloc s0 * 64 : !buffer
  nn.read_size s1<typical 64> = %a[0] : !buffer
  nn.require s0 - 1, "the input is empty" (s0, 1)
  %b = exec.alloc s0 * 128 : !buffer
  %c = exec.alloc s1 * 64 : !buffer
  exec.launch @copy(%c, %b) flops 0 bytes 0 : !buffer, !buffer
  nn.if s1 - 1 defines [] {
    %d = exec.alloc s0 * 64 : !buffer
    exec.launch @copy(%b, %d) flops 0 bytes 0 : !buffer, !buffer
    nn.pass []
  } else {
    %e = exec.alloc 8 : !buffer
    exec.launch @copy(%b, %e) flops 0 bytes 0 : !buffer, !buffer
    nn.pass []
  }
}
