// RUN: lapidary-opt %s --lapidary-schedule -o %t
// RUN: FileCheck %s --input-file %t
// RUN: lapidary-opt %t --convert-exec-to-code=variant=x86-64-v3-vnni | FileCheck %s --check-prefix=VNNI
// RUN: lapidary-opt %s --target aarch64 --lapidary-schedule | FileCheck %s --check-prefix=ARM

// Every variant has a row for int16 in pairs.

// CHECK: for "x86-64-v2"
// CHECK-NEXT: tile [2, 16, 4] lanes 4 dot "pmaddwd16"
// CHECK: for "x86-64-v3-vnni"
// CHECK-NEXT: tile [6, 16, 4] lanes 8 dot "vpdpwssd"
// CHECK: for "x86-64-v4"
// CHECK-NEXT: tile [6, 64, 4] lanes 16 dot "pmaddwd16"
// CHECK: for "x86-64-v4-vnni"
// CHECK-NEXT: tile [6, 64, 4] lanes 16 dot "vpdpwssd"
// CHECK-NOT: exec.schedule

// VNNI-COUNT-48: llvm.x86.avx512.vpdpwssd.256

// ARM: tile [4, 16, 1] lanes 4 dot "smlal"
exec.kernel @product [60, 64] {
^bb0(%a: memref<?xi16>, %b: memref<?xi16>, %y: memref<?xi32>):
  %sum = nn.reduce dot [32, 2] -> i32 {
    %0 = nn.load %a[d0 * 64 + d2 * 2 + d3] : memref<?xi16> -> i16
    %1 = nn.load %b[d2 * 128 + d1 * 2 + d3] : memref<?xi16> -> i16
    %2 = arith.extsi %0 : i16 to i32
    %3 = arith.extsi %1 : i16 to i32
    nn.yield %2, %3 : i32, i32
  }
  exec.store %sum, %y[d0 * 64 + d1] : i32, memref<?xi32>
}
