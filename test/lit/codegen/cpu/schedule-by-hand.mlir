// DEFINE: %{emit} = lapidary-opt --cpu x86-64-v3 --convert-exec-to-code
// RUN: %{emit} %s | FileCheck %s
// RUN: sed 's/stage rows/stage window/' %s | not %{emit} 2>&1 | FileCheck %s --check-prefix=UNFIT

// The code follows the schedule: four vectors in a step, where the compiler would choose one.

// CHECK-COUNT-4: arith.negf {{.*}} : vector<8xf32>
// CHECK-NOT: arith.negf
// UNFIT: 'exec.schedule' op does not suit its kernel
exec.kernel @negate [4096] {
^bb0(%x: memref<?xf32>, %y: memref<?xf32>):
  %0 = nn.load %x[d0] : memref<?xf32> -> f32
  %1 = arith.negf %0 : f32
  exec.store %1, %y[d0] : f32, memref<?xf32>
}
exec.schedule @negate for "x86-64-v3" {
  exec.stage rows loops [4096] block [1024] tile [32] lanes 8
}
