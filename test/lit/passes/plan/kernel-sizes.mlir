// RUN: lapidary-opt %s --convert-nn-to-exec | FileCheck %s

// One kernel serves both maps, and states what holds for both launches. The host checks the ranges
// of the inputs' sizes, since code may rely on them.

// CHECK: exec.kernel @map0 [s0] takes [s0<min 1, max 512, typical 128>]
// CHECK-NOT: exec.kernel
// CHECK: nn.input_size s0<min 1, max 8, typical 2>
// CHECK-NEXT: nn.require s0 - 1, "the dimension 's0' is below the range 1..8 that was compiled for" (s0, 1)
// CHECK-NEXT: nn.require -s0 + 8, "the dimension 's0' is above the range 1..8 that was compiled for" (s0, 8)
// CHECK: exec.launch @map0({{.*}}) with [s0]
// CHECK: exec.launch @map0({{.*}}) with [s1]
!short = !nn.tensor<[s0], f32>
!long = !nn.tensor<[s1], f32>
func.func @main(%a: !short, %b: !long) -> (!short, !long) {
  nn.input_size s0<min 1, max 8, typical 2>
  nn.input_size s1<min 4, max 512, typical 128>
  %x = nn.map <[s0], f32> {
    %0 = nn.load %a[d0] : !short -> f32
    nn.yield %0 : f32
  }
  %y = nn.map <[s1], f32> {
    %0 = nn.load %b[d0] : !long -> f32
    nn.yield %0 : f32
  }
  return %x, %y : !short, !long
}
