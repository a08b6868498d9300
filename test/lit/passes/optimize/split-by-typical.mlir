// RUN: sed 's/SIZE/typical 64/' %s | lapidary-opt --nn-split-reductions --target cuda | FileCheck %s --check-prefix=WHOLE
// RUN: sed 's/SIZE/typical 16384/' %s | lapidary-opt --nn-split-reductions --target cuda | FileCheck %s --check-prefix=PARTS

// A few sums are cut into parts only if they are typically long.

// WHOLE: nn.reduce add [s1]
// PARTS: nn.map <[8, s0], f32>
// PARTS: nn.reduce add [div(s1 + 7, 8)]
func.func @main(%x: !nn.tensor<[s0, s1], f32>) -> !nn.tensor<[s0], f32> {
  nn.input_size s0<typical 4>
  nn.input_size s1<SIZE>
  %y = nn.map <[s0], f32> {
    %sum = nn.reduce add [s1] -> f32 {
      %0 = nn.load %x[d0, d1] : !nn.tensor<[s0, s1], f32> -> f32
      nn.yield %0 : f32
    }
    nn.yield %sum : f32
  }
  return %y : !nn.tensor<[s0], f32>
}
