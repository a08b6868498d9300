// RUN: lapidary-opt %s --convert-nn-to-exec | FileCheck %s --implicit-check-not=exec.alloc

// What a routine starts from is computed where its result is wanted, and updated there.

// CHECK: exec.kernel @[[UPDATE:routine.*]] []
// CHECK: nn.write %{{.*}}[x0 * 4 + 1]
// CHECK: %[[Y:.*]] = exec.output 0 [8, 4]
// CHECK-NEXT: exec.launch @map0(%[[Y]])
// CHECK-NEXT: exec.launch @[[UPDATE]](%{{.*}}, %[[Y]])
!table = !nn.tensor<[8, 4], i64>
func.func @main(%position: !nn.tensor<[], i64>) -> !table {
  %rows = nn.map <[8, 4], i64> {
    %0 = nn.index d0
    nn.yield %0 : i64
  }
  %marked = nn.routine [] from(%rows : !table) -> !table {
  ^bb0(%result: !table):
    %0 = nn.load %position[] : !nn.tensor<[], i64> -> i64
    %1 = nn.check_index %0 < 8
    nn.write %0, %result[x0, 1] (%1) : i64, !table
    nn.yield
  }
  return %marked : !table
}
