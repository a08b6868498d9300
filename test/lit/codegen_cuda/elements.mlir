// RUN: lapidary-opt %s --target cuda --lapidary-schedule --convert-exec-to-code | FileCheck %s

// A thread loads and stores 16 bytes. Sizes are parameters, and a row of any
// length has a tail for one thread.

// CHECK: gpu.func @negate(%{{.*}}: !llvm.ptr<1>, %{{.*}}: !llvm.ptr<1>, %{{.*}}: i64) kernel
// CHECK-SAME: known_block_size = array<i32: 256, 1, 1>
// CHECK: llvm.load {{.*}} invariant {alignment = 16 : i64} : !llvm.ptr<1> -> vector<8xi16>
// CHECK: llvm.store {{.*}} {alignment = 16 : i64} : vector<8xi16>
// CHECK: scf.for
// CHECK: llvm.store {{.*}} {alignment = 2 : i64} : i16
exec.kernel @negate [s0] takes [s0<typical 64>] {
^bb0(%x: memref<?xf16>, %y: memref<?xf16>):
  %0 = nn.load %x[d0] : memref<?xf16> -> f32
  %1 = arith.negf %0 : f32
  exec.store %1, %y[d0] : f32, memref<?xf16>
}
