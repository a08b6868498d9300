// RUN: lapidary-opt %s --convert-nn-to-exec | FileCheck %s

// A value that each step replaces alternates between two arenas. One that the steps only add to
// has one arena, which keeps what it holds, and only the new part is written.

// CHECK-LABEL: exec.program
// CHECK: nn.loop s1<typical 8> while -s1 + 7
// CHECK: %[[STATE:.*]] = exec.arena s1 - div(s1, 2) * 2 bytes 4 kept 4
// CHECK: %[[NEXT:.*]] = exec.arena s1 - div(s1 + 1, 2) * 2 + 1 bytes 4 kept 0
// CHECK-NEXT: exec.launch @{{.*}}(%[[STATE]], %[[NEXT]])
// CHECK-NEXT: %[[ALL:.*]] = exec.arena 2 bytes s1 * 4 + 4 kept s1 * 4
// CHECK-NEXT: %[[END:.*]] = exec.view %[[ALL]][s1 * 4]
// CHECK-NEXT: exec.launch @{{.*}}(%[[STATE]], %[[END]])
// CHECK-NEXT: nn.pass
!one = !nn.tensor<[1], f32>
!all = !nn.tensor<[s1], f32>
func.func @main(%x: !one, %none: !nn.tensor<[0], f32>) -> !all {
  %last, %history = nn.loop s1<typical 8> while -s1 + 7 carries [] = []
      from(%x, %none : !one, !nn.tensor<[0], f32>) -> !one, !all {
  ^bb0(%state: !one, %earlier: !all):
    %next = nn.map <[1], f32> {
      %0 = nn.load %state[0] : !one -> f32
      %1 = arith.mulf %0, %0 : f32
      nn.yield %1 : f32
    }
    %more = nn.concat axis 0 %earlier, %state : !all, !one -> <[s1 + 1], f32>
    nn.pass [] %next, %more : !one, !nn.tensor<[s1 + 1], f32>
  }
  return %history : !all
}
