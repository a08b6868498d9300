// RUN: lapidary-opt %s --canonicalize --cse --loop-invariant-code-motion | FileCheck %s
// RUN: lapidary-opt %s --nn-fuse-maps | FileCheck %s --check-prefix=OWN

// Upstream's passes drop what is unused, unless it can fail or defines a size. Our own know that a
// check guards only its result.

// CHECK-LABEL: @unused
// CHECK-NEXT: nn.input_size
// CHECK-NEXT: nn.define_size
// CHECK-NEXT: nn.require
// CHECK-NEXT: nn.map <[], i64>
// CHECK: nn.check_index
// CHECK-NOT: nn.map
// OWN-LABEL: @unused
// OWN: nn.require
// OWN-NEXT: return
func.func @unused(%i: !nn.tensor<[], i64>) {
  nn.input_size s0<typical 64>
  nn.define_size s1<typical 65> = s0 + 1
  nn.require s0 - 1, "empty" (s0, 1)
  %checked = nn.map <[], i64> {
    %0 = nn.load %i[] : !nn.tensor<[], i64> -> i64
    %1 = nn.check_index %0 < s0
    nn.yield %0 : i64
  }
  %harmless = nn.map <[s1], i64> {
    %0 = nn.index d0
    nn.yield %0 : i64
  }
  return
}

// A loop may take no step, and then its load need not be in bounds, nor its check hold. Only the
// arithmetic leaves it. Our own passes merge equal checks, and reads with no write between them.

// CHECK-LABEL: @invariants
// CHECK: nn.routine
// CHECK: arith.constant
// CHECK: arith.muli
// CHECK-NEXT: scf.for
// CHECK-NEXT: nn.load
// CHECK-COUNT-2: nn.check_index
// OWN-LABEL: @invariants
// OWN: %[[AT:.*]] = nn.check_index
// OWN-NEXT: %[[OLD:.*]] = nn.read
// OWN-NEXT: arith.addi %[[OLD]], %[[OLD]]
// OWN-NEXT: nn.write {{.*}} (%[[AT]])
// OWN-NEXT: nn.read
!row = !nn.tensor<[s0], i64>
func.func @invariants(%x: !row) -> !row {
  nn.input_size s0<typical 64>
  %y = nn.routine [] from(%x : !row) -> !row {
  ^bb0(%result: !row):
    %zero = arith.constant 0 : i64
    %one = arith.constant 1 : i64
    %size = nn.index s0
    scf.for %k = %zero to %size step %one : i64 {
      %square = arith.muli %size, %size : i64
      %first = nn.load %x[0] : !row -> i64
      %a = nn.check_index %square < s0
      %b = nn.check_index %square < s0
      %0 = nn.read %result[x0] (%a) : !row -> i64
      %1 = nn.read %result[x0] (%b) : !row -> i64
      %2 = arith.addi %0, %1 : i64
      nn.write %2, %result[x0] (%b) : i64, !row
      %3 = nn.read %result[x0] (%a) : !row -> i64
      nn.write %3, %result[x0] (%first) : i64, !row
    }
    nn.yield
  }
  return %y : !row
}

// A use of a symbol stays after its definition, and in the step that it is of.

// CHECK-LABEL: @steps
// CHECK-NEXT: nn.loop
// CHECK: nn.index s0
// CHECK: nn.pass
// CHECK: nn.index s0
!whole = !nn.tensor<[], i64>
func.func @steps(%x: !whole) -> (!whole, !whole) {
  %last = nn.loop s0<typical 4> while 3 - s0 carries [] = [] from(%x : !whole) -> !whole {
  ^bb0(%earlier: !whole):
    %step = nn.map <[], i64> {
      %0 = nn.index s0
      nn.yield %0 : i64
    }
    nn.pass [] %step : !whole
  }
  %steps = nn.map <[], i64> {
    %0 = nn.index s0
    nn.yield %0 : i64
  }
  return %last, %steps : !whole, !whole
}
