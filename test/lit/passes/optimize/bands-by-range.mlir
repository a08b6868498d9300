// RUN: sed 's/BATCH/typical 64/' %s | lapidary-opt --nn-cut-bands=band-bytes=8192 | FileCheck %s --check-prefix=BANDS
// RUN: sed 's/BATCH/max 2, typical 2/' %s | lapidary-opt --nn-cut-bands=band-bytes=8192 | FileCheck %s --check-prefix=WHOLE

// An image takes 4 KiB, so a run has a band for every two. With no more than two it needs no loop.

// BANDS: nn.define_size s1<{{.*}}> = max(min(s0, div(s0 + 1, 2)), 1)
// BANDS-NEXT: nn.define_size s2<{{.*}}> = div(s0 - 1, s1) + 1
// BANDS: nn.loop {{.*}} while s0 - s4 - 1
// BANDS: nn.define_size s5<min 1, typical 2> = min(s0 - s4, s2)
// BANDS-NEXT: nn.map <[s5, 64, 16], f32>
// BANDS-NEXT: nn.load %arg0[s4 + d0, d1, d2]
// WHOLE-NOT: nn.loop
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
