// The two images of a CUDA library. A row's rate is roughly that of one
// multiprocessor, and serves only to rank it.

#fma = #target.dot<name = "fma", columns = 1, rate = 64>
#f16_75 = #target.dot<name = "mma.f16", lhs = f16, rhs = f16, sum = f32,
                      rows = 16, columns = 8, depth = 8, rate = 512>
#f16 = #target.dot<name = "mma.f16", lhs = f16, rhs = f16, sum = f32,
                   rows = 16, columns = 8, depth = 16, rate = 1024>
#bf16 = #target.dot<name = "mma.bf16", lhs = bf16, rhs = bf16, sum = f32,
                    rows = 16, columns = 8, depth = 16, rate = 1024>
// This one rounds its factors, and is left out unless `--tf32` is given.
#tf32 = #target.dot<name = "mma.tf32", lhs = f32, rhs = f32, sum = f32,
                    rows = 16, columns = 8, depth = 8, rate = 512>

module attributes {target.machine = #target.machine<
  backend = "cuda", triple = "x86_64-unknown-linux-gnu",
  panel_width = 16, cache_line = 128, shared_bytes = 49152, multiprocessors = 128,
  variants = [
    #target.variant<name = "sm_75", level = 75, cpu = "sm_75", vector_bits = 128,
                    registers = 255, converts_half = true, dots = [#fma, #f16_75]>,
    #target.variant<name = "sm_80", level = 80, cpu = "sm_80", extends = true, vector_bits = 128,
                    registers = 255, converts_half = true, copies_async = true,
                    dots = [#fma, #f16, #bf16, #tf32]>]>} {}
