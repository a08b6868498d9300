// RUN: lapidary-opt %s --nn-hoist-invariants | FileCheck %s

// What is the same in every step leaves the loop, unless it can fail.

// CHECK: arith.negf
// CHECK: nn.loop
// CHECK: nn.index s1
// CHECK: nn.check_index
// CHECK: nn.pass
!real = !nn.tensor<[], f32>
!whole = !nn.tensor<[], i64>
func.func @main(%x: !real, %i: !whole) -> (!real, !whole, !whole) {
  %r:3 = nn.loop s1<typical 8> while 7 - s1 carries [] = []
      from(%x, %i, %i : !real, !whole, !whole) -> !real, !whole, !whole {
  ^bb0(%a: !real, %b: !whole, %c: !whole):
    %step = nn.map <[], i64> {
      %0 = nn.index s1
      nn.yield %0 : i64
    }
    %checked = nn.map <[], i64> {
      %0 = nn.load %i[] : !whole -> i64
      %1 = nn.check_index %0 < 8
      nn.yield %1 : i64
    }
    %negated = nn.map <[], f32> {
      %0 = nn.load %x[] : !real -> f32
      %1 = arith.negf %0 : f32
      nn.yield %1 : f32
    }
    nn.pass [] %negated, %step, %checked : !real, !whole, !whole
  }
  return %r#0, %r#1, %r#2 : !real, !whole, !whole
}
