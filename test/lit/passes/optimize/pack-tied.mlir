// RUN: lapidary-opt %s --cpu x86-64-v3 --nn-pack-operands | FileCheck %s

// A gather finds its row in the panels of the product, so the table has no other reader.

// CHECK: %[[PANELS:.*]] = nn.map <[3, 8, 16], f32>
// CHECK: nn.check_index
// CHECK-NEXT: nn.load %[[PANELS]][div(x0, 16), d1, x0 - div(x0, 16) * 16]
// CHECK: nn.reduce dot
// CHECK: nn.load %[[PANELS]]
func.func @tied(%ids: !nn.tensor<[5], i64>) -> !nn.tensor<[5, 40], f32> {
  %table = nn.constant dense_resource<table> : tensor<40x8xf32> -> <[40, 8], f32>
  %rows = nn.map <[5, 8], f32> {
    %0 = nn.load %ids[d0] : !nn.tensor<[5], i64> -> i64
    %1 = nn.check_index %0 < 40
    %2 = nn.load %table[x0, d1] (%1) : !nn.tensor<[40, 8], f32> -> f32
    nn.yield %2 : f32
  }
  %logits = nn.map <[5, 40], f32> {
    %sum = nn.reduce dot [8] -> f32 {
      %0 = nn.load %rows[d0, d2] : !nn.tensor<[5, 8], f32> -> f32
      %1 = nn.load %table[d1, d2] : !nn.tensor<[40, 8], f32> -> f32
      nn.yield %0, %1 : f32, f32
    }
    nn.yield %sum : f32
  }
  return %logits : !nn.tensor<[5, 40], f32>
}
