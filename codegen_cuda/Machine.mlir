// The two images of a CUDA library. A row's rate is roughly that of one
// multiprocessor, and serves only to rank it.

#fma = #target.dot<name = "fma", columns = 4, rate = 64, tiles = [8 x 2]>
#tf32 = #target.dot<name = "mma.tf32", lhs = f32, rhs = f32, sum = f32,
                    rows = 16, columns = 8, depth = 8, rate = 512, tiles = [8 x 2]>

module attributes {target.machine = #target.machine<
  backend = "cuda", triple = "x86_64-unknown-linux-gnu",
  panel_width = 16, cache_line = 128, shared_bytes = 49152, multiprocessors = 128,
  variants = [
    #target.variant<name = "sm_75", level = 75, cpu = "sm_75", vector_bits = 128,
                    registers = 63, converts_half = true, dots = [#fma]>,
    #target.variant<name = "sm_80", level = 80, cpu = "sm_80", vector_bits = 128,
                    registers = 63, converts_half = true, dots = [#fma, #tf32]>]>} {}
