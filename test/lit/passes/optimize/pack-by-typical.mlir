// RUN: sed 's/ROWS/typical 1/' %s | lapidary-opt --nn-pack-operands | FileCheck %s --check-prefix=PLAIN
// RUN: sed 's/ROWS/typical 64/' %s | lapidary-opt --nn-pack-operands | FileCheck %s --check-prefix=PACKED

// Packing an operand in each run pays only if several rows typically read it.

// PLAIN: nn.input_size
// PLAIN-NEXT: nn.map <[s0, 32], f32>
// PACKED: nn.input_size
// PACKED: nn.map <[2, 64, 16], f32>
func.func @main(%a: !nn.tensor<[s0, 64], f32>, %b: !nn.tensor<[64, 32], f32>) -> !nn.tensor<[s0, 32], f32> {
  nn.input_size s0<ROWS>
  %y = nn.map <[s0, 32], f32> {
    %sum = nn.reduce dot [64] -> f32 {
      %0 = nn.load %a[d0, d2] : !nn.tensor<[s0, 64], f32> -> f32
      %1 = nn.load %b[d2, d1] : !nn.tensor<[64, 32], f32> -> f32
      nn.yield %0, %1 : f32, f32
    }
    nn.yield %sum : f32
  }
  return %y : !nn.tensor<[s0, 32], f32>
}
