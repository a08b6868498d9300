// RUN: lapidary-opt %s --nn-apply-precision=precision=int8 | FileCheck %s

// With ranges from samples, the first layer stores the bytes that the second reads. Its scale, its
// offset and the next step are one multiply-add, and the ReLU is the least code.

// CHECK:      %[[X:.*]] = nn.map <[64, 2], ui8>
// CHECK:      %[[HIDDEN:.*]] = nn.map <[64, 2], ui8> {
// CHECK-NEXT:   nn.reduce dot [2] -> i32 {
// CHECK-NEXT:     nn.load %[[X]]
// CHECK:        } {nn.approximate}
// CHECK:        arith.mulf
// CHECK-NEXT:   arith.addf
// CHECK-NOT:    arith.mulf
// CHECK-COUNT-2: arith.select
// CHECK-NOT:    arith.select
// CHECK:        arith.trunci
// CHECK:      nn.map <[64, 2], f32> {
// CHECK-NEXT:   nn.reduce dot [2] -> i32 {
// CHECK-NEXT:     nn.load %[[HIDDEN]]
!rows = !nn.tensor<[64, 2], f32>
!weights = !nn.tensor<[2, 2], f32>
#ones = array<f32: 1.0, 1.0>
#zeros = array<f32: 0.0, 0.0>
#samples = {low = #zeros, high = array<f32: 4.0, 1.0>, mean = #ones, size = #ones, weight = #ones}
func.func @main(%x: !rows) -> !rows {
  %w = nn.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : tensor<2x2xf32> -> <[2, 2], f32>
  %hidden = nn.map <[64, 2], f32> {
    %sum = nn.reduce dot [2] -> f32 {
      %a = nn.load %x[d0, d2] : !rows -> f32
      %b = nn.load %w[d2, d1] : !weights -> f32
      nn.yield %a, %b : f32, f32
    } {nn.calibration = #samples}
    %zero = arith.constant 0.0 : f32
    %negative = arith.cmpf olt, %sum, %zero : f32
    %relu = arith.select %negative, %zero, %sum : f32
    nn.yield %relu : f32
  }
  %y = nn.map <[64, 2], f32> {
    %sum = nn.reduce dot [2] -> f32 {
      %a = nn.load %hidden[d0, d2] : !rows -> f32
      %b = nn.load %w[d2, d1] : !weights -> f32
      nn.yield %a, %b : f32, f32
    } {nn.calibration = #samples}
    nn.yield %sum : f32
  }
  return %y : !rows
}
