// RUN: sed 's/BATCH/typical 64/' %s | lapidary-opt --nn-cut-bands=band-bytes=8192 | FileCheck %s --check-prefix=WHOLE
// RUN: sed 's/BATCH/min 4, typical 64/' %s | lapidary-opt --nn-cut-bands=band-bytes=8192 | FileCheck %s --check-prefix=BANDS

// Bands must pay in the smallest run. An image takes 4 KiB, so they do from a batch of four on.

// WHOLE-NOT: nn.band
// BANDS: nn.band = array<i64: 0, 2>
// BANDS: nn.concat axis 1
!images = !nn.tensor<[s0, 64, 16], f32>
func.func @main(%x: !images) -> !images {
  nn.input_size s0<BATCH>
  %e = nn.map <[s0, 64, 16], f32> {
    %0 = nn.load %x[d0, d1, d2] : !images -> f32
    %1 = math.exp %0 : f32
    nn.yield %1 : f32
  }
  %y = nn.map <[s0, 64, 16], f32> {
    %0 = nn.load %e[d0, d1, 15 - d2] : !images -> f32
    nn.yield %0 : f32
  }
  return %y : !images
}
