// RUN: lapidary-opt %s --cpu x86-64-v3 --lapidary-schedule --convert-exec-to-code | FileCheck %s

// A known tail is a narrower vector.
// CHECK-LABEL: llvm.func hidden @fixed
// CHECK: llvm.store {{.*}} : vector<8xf32>
// CHECK: llvm.store {{.*}} : vector<3xf32>
exec.kernel @fixed [19] {
^bb0(%x: memref<?xf32>, %y: memref<?xf32>):
  %0 = nn.load %x[d0] : memref<?xf32> -> f32
  exec.store %0, %y[d0] : f32, memref<?xf32>
}

// An unknown one has a mask.
// CHECK-LABEL: llvm.func hidden @dynamic
// CHECK: llvm.store {{.*}} : vector<8xf32>
// CHECK: llvm.intr.masked.load
// CHECK: llvm.intr.masked.store
exec.kernel @dynamic [s0] takes [s0<typical 64>] {
^bb0(%x: memref<?xf32>, %y: memref<?xf32>):
  %0 = nn.load %x[d0] : memref<?xf32> -> f32
  exec.store %0, %y[d0] : f32, memref<?xf32>
}
