// RUN: lapidary-opt %s --cpu x86-64-v3 --lapidary-schedule --convert-exec-to-code | FileCheck %s --check-prefix=V3
// RUN: lapidary-opt %s --cpu x86-64-v4 --lapidary-schedule --convert-exec-to-code | FileCheck %s --check-prefix=V4

// The tile is 6 rows by 2 vectors in 16 registers, and by 4 vectors in 32. The
// epilogue works on the accumulators.

// V3: %{{.*}}:12 = scf.for {{.*}} -> (vector<8xf32>,
// V3-COUNT-48: arith.addf {{.*}} fastmath<contract> : vector<8xf32>
// V3-NEXT: scf.yield
// V3-COUNT-12: arith.negf {{.*}} : vector<8xf32>

// V4: %{{.*}}:24 = scf.for {{.*}} -> (vector<16xf32>,
exec.kernel @product [60, 64] {
^bb0(%a: memref<?xf32>, %b: memref<?xf32>, %y: memref<?xf32>):
  %sum = nn.reduce dot [32] -> f32 {
    %0 = nn.load %a[d0 * 32 + d2] : memref<?xf32> -> f32
    %1 = nn.load %b[d2 * 64 + d1] : memref<?xf32> -> f32
    nn.yield %0, %1 : f32, f32
  }
  %2 = arith.negf %sum : f32
  exec.store %2, %y[d0 * 64 + d1] : f32, memref<?xf32>
}

// Weights of 512 KiB are cut into three slices, and six rows of sums wait
// between them for each of the block's ten tiles.

// V4-LABEL: llvm.func hidden @deep
// V4: %[[COUNT:.*]] = arith.constant 3840 : i64
// V4: llvm.alloca %[[COUNT]] x f32
// V4: llvm.intr.prefetch
exec.kernel @deep [60, 64] {
^bb0(%a: memref<?xf32>, %b: memref<?xf32>, %y: memref<?xf32>):
  %sum = nn.reduce dot [2048] -> f32 {
    %0 = nn.load %a[d0 * 2048 + d2] : memref<?xf32> -> f32
    %1 = nn.load %b[d2 * 64 + d1] : memref<?xf32> -> f32
    nn.yield %0, %1 : f32, f32
  }
  exec.store %sum, %y[d0 * 64 + d1] : f32, memref<?xf32>
}
