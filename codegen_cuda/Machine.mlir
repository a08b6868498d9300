// The images of a CUDA library. A row's rate is about that of one multiprocessor
// of an H100.

#fma = #target.dot<name = "fma", columns = 1, rate = 128>
#f16_75 = #target.dot<name = "mma.f16", lhs = f16, rhs = f16, sum = f32,
                      rows = 16, columns = 8, depth = 8, rate = 512>
#f16 = #target.dot<name = "mma.f16", lhs = f16, rhs = f16, sum = f32,
                   rows = 16, columns = 8, depth = 16, rate = 1024>
#bf16 = #target.dot<name = "mma.bf16", lhs = bf16, rhs = bf16, sum = f32,
                    rows = 16, columns = 8, depth = 16, rate = 1024>
// This one rounds its factors, and is left out unless `--tf32` is given.
#tf32 = #target.dot<name = "mma.tf32", lhs = f32, rhs = f32, sum = f32,
                    rows = 16, columns = 8, depth = 8, rate = 512>
// Four warps run these together, straight from shared memory.
#f16_90 = #target.dot<name = "wgmma.f16", lhs = f16, rhs = f16, sum = f32,
                      rows = 64, columns = 8, depth = 16, rate = 2048>
#bf16_90 = #target.dot<name = "wgmma.bf16", lhs = bf16, rhs = bf16, sum = f32,
                       rows = 64, columns = 8, depth = 16, rate = 2048>

// The code for sm_80 runs on sm_86, sm_89 and sm_120 too, which allow a block
// 99 KiB. That for sm_90 runs on no other GPU.
module attributes {target.machine = #target.machine<
  backend = "cuda", triple = "x86_64-unknown-linux-gnu",
  panel_width = 16, cache_line = 128, multiprocessors = 132,
  variants = [
    #target.variant<name = "sm_75", level = 75, cpu = "sm_75", vector_bits = 128,
                    registers = 255, converts_half = true, shared_bytes = 65536,
                    dots = [#fma, #f16_75]>,
    #target.variant<name = "sm_80", level = 80, cpu = "sm_80", extends = true, vector_bits = 128,
                    registers = 255, converts_half = true, shared_bytes = 101376,
                    copies_async = true, dots = [#fma, #f16, #bf16, #tf32]>,
    #target.variant<name = "sm_90", level = 90, cpu = "sm_90a", extends = true, vector_bits = 128,
                    registers = 255, converts_half = true, shared_bytes = 232448,
                    copies_async = true, cluster = 8, overlaps = true,
                    dots = [#fma, #f16, #bf16, #tf32, #f16_90, #bf16_90]>]>} {}
