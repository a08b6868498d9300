// RUN: lapidary-opt %s --lapidary-schedule --convert-exec-to-code=variant=x86-64-v4-bf16 \
// RUN:   | FileCheck %s --implicit-check-not=arith.addf --implicit-check-not=minui

// An approximate product checks no factor, sums in one run, and rounds by an instruction.

// CHECK-COUNT-96: llvm.x86.avx512bf16.dpbf16ps.512
// CHECK-COUNT-24: arith.truncf {{.*}} to vector<16xbf16>
exec.kernel @product [60, 64] {
^bb0(%a: memref<?xbf16>, %b: memref<?xbf16>, %y: memref<?xbf16>):
  %sum = nn.reduce dot [256, 2] -> f32 {
    %0 = nn.load %a[d0 * 512 + d2 * 2 + d3] : memref<?xbf16> -> f32
    %1 = nn.load %b[d2 * 128 + d1 * 2 + d3] : memref<?xbf16> -> f32
    nn.yield %0, %1 : f32, f32
  } {nn.approximate}
  exec.store %sum, %y[d0 * 64 + d1] : f32, memref<?xbf16>
}
