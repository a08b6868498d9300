// RUN: lapidary-opt %s | lapidary-opt | FileCheck %s

// CHECK-LABEL: func.func @window
func.func @window(%x: !nn.tensor<[s0], f16>) -> !nn.tensor<[s0 + 2], f16> {
  nn.input_size s0<typical 64>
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

// A bound that says nothing is left out.
// CHECK-LABEL: func.func @definitions
func.func @definitions(%x: !nn.tensor<[s0], i64>) {
  // CHECK-NEXT: nn.input_size s0<min 1, typical 64>
  nn.input_size s0<min 1, max 281474976710656, typical 64>
  // CHECK-NEXT: nn.read_size v1<min -128, max 127, typical -1> = %{{.*}}[0]
  nn.read_size v1<min -128, max 127, typical -1> = %x[0] : !nn.tensor<[s0], i64>
  // CHECK-NEXT: nn.define_size s2<max 127, typical 8> = max(v1, 0)
  nn.define_size s2<min 0, max 127, typical 8> = max(v1, 0)
  // CHECK-NEXT: nn.draw s3<min 1, typical 1>, v4<typical 0> stream 3
  nn.draw s3<min 1, typical 1>, v4<typical 0> stream 3
  // CHECK-NEXT: nn.if v1 defines [s5<typical 64>, s6<max 1, typical 1>]
  nn.if v1 defines [s5<typical 64>, s6<max 1, typical 1>] {
    nn.pass [s0, 1]
  } else {
    nn.pass [s2, 0]
  }
  // CHECK: nn.loop s7<typical 64> while s5 - s7 - 1 carries [s8<typical 2>] = [s6]
  nn.loop s7<typical 64> while s5 - s7 - 1 carries [s8<typical 2>] = [s6] {
    nn.pass [s8 + s7]
  }
  // A loop's symbols outlast it.
  nn.require s8 - s7, "too few" (s8, s7)
  return
}
