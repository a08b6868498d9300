// RUN: lapidary-opt %s | lapidary-opt | FileCheck %s

// CHECK-LABEL: func.func @window
func.func @window(%x: !nn.tensor<[s0], f16>) -> !nn.tensor<[s0 + 2], f16> {
  // CHECK: nn.require s0 - 1, "empty" (s0, 1)
  nn.require s0 - 1, "empty" (s0, 1)
  // CHECK: nn.map <[s0], f16>
  %y = nn.map <[s0], f16> {
    // CHECK: nn.reduce add [3] -> f32
    %sum = nn.reduce add [3] -> f32 {
      %zero = arith.constant 0.0 : f32
      // CHECK: nn.load %{{.*}}[d0 + d1 - 1] if [d0 + d1 - 1, s0 - d0 - d1] else %
      %0 = nn.load %x[d0 + d1 - 1] if [d0 + d1 - 1, s0 - d0 - d1] else %zero : !nn.tensor<[s0], f16> -> f32
      nn.yield %0 : f32
    }
    // CHECK: nn.round %{{.*}} to bf16
    %rounded = nn.round %sum to bf16
    nn.yield %rounded : f32
  }
  %c = nn.constant dense<1.0> : tensor<2xf16> -> <[2], f16>
  // CHECK: nn.concat axis 0 %{{.*}} -> <[s0 + 2], f16>
  %z = nn.concat axis 0 %y, %c : !nn.tensor<[s0], f16>, !nn.tensor<[2], f16> -> <[s0 + 2], f16>
  return %z : !nn.tensor<[s0 + 2], f16>
}
