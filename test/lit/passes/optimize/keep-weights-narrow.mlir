// RUN: lapidary-opt %s --cpu x86-64-v3 --nn-keep-weights-narrow | FileCheck %s

// The codes share bytes, and the product gets loops over blocks, bytes and slots.

// CHECK: %[[BYTES:.*]] = nn.map <[64, 64], ui8>
// CHECK-NOT: nn.map <[128, 64], f32>
// CHECK: nn.reduce dot [4, 16, 2]
// CHECK: nn.load %arg0[d0, d2 * 32 + d3 * 2 + d4]
// CHECK: nn.load %[[BYTES]][d2 * 16 + d3, d1]
// CHECK: nn.load %{{.*}}[d2, d1] : !nn.tensor<[4, 64], f32>
func.func @product(%x: !nn.tensor<[3, 128], f32>) -> !nn.tensor<[3, 64], f32> {
  %codes = nn.constant dense_resource<codes> : tensor<128x64xi4> -> <[128, 64], i4>
  %scales = nn.constant dense_resource<scales> : tensor<4x64xf32> -> <[4, 64], f32>
  %w = nn.map <[128, 64], f32> {
    %0 = nn.load %codes[d0, d1] : !nn.tensor<[128, 64], i4> -> i8
    %1 = arith.sitofp %0 : i8 to f32
    %2 = nn.load %scales[div(d0, 32), d1] : !nn.tensor<[4, 64], f32> -> f32
    %3 = arith.mulf %1, %2 : f32
    nn.yield %3 : f32
  }
  %y = nn.map <[3, 64], f32> {
    %sum = nn.reduce dot [128] -> f32 {
      %0 = nn.load %x[d0, d2] : !nn.tensor<[3, 128], f32> -> f32
      %1 = nn.load %w[d2, d1] : !nn.tensor<[128, 64], f32> -> f32
      nn.yield %0, %1 : f32, f32
    }
    nn.yield %sum : f32
  }
  return %y : !nn.tensor<[3, 64], f32>
}
