// Every AArch64 variant. A row's rate is roughly that of a core with two vector
// units, as a Neoverse N1 has, and serves only to rank it.

// 24 sums leave registers for four vectors of columns, and a row's element.
#fmla = #target.dot<name = "fmla", columns = 4, rate = 8,
                    tiles = [6 x 4, 8 x 3, 12 x 2, 10 x 1], unroll = 4>

// Each vector of bytes, or of int16, is taken apart into two.
#smull = #target.dot<name = "smull", lhs = i8, rhs = i8, sum = i32, columns = 4,
                     depth = 4, group = 4, rate = 9, tiles = [4 x 4, 8 x 2, 10 x 1]>
#smlal = #target.dot<name = "smlal", lhs = i16, rhs = i16, sum = i32, columns = 4,
                     depth = 2, group = 2, rate = 6, tiles = [4 x 4, 8 x 2, 10 x 1]>
#sdot = #target.dot<name = "sdot", feature = "dotprod", lhs = i8, rhs = i8, sum = i32, columns = 4,
                    depth = 4, group = 4, rate = 32,
                    tiles = [6 x 4, 8 x 3, 12 x 2, 10 x 1], unroll = 4>

// Two rows are joined into one register at each step, by a vector unit. So the
// tile is wide: 12 products then share that work.
#smmla = #target.dot<name = "smmla", feature = "i8mm", lhs = i8, rhs = i8, sum = i32,
                     rows = 2, columns = 2, depth = 8, group = 4, rate = 64,
                     tiles = [4 x 6, 8 x 3, 12 x 2, 10 x 1], unroll = 2>
#bfmmla = #target.dot<name = "bfmmla", feature = "bf16", lhs = bf16, rhs = bf16, sum = f32,
                      rows = 2, columns = 2, depth = 4, rate = 32,
                      tiles = [4 x 6, 8 x 3, 12 x 2, 10 x 1], unroll = 2, flushes = true>

// Early Cortex-A53s may miscompute a 64-bit multiply-add that follows a load or a store.
module attributes {target.machine = #target.machine<
  backend = "aarch64", triple = "aarch64-unknown-linux-gnu", features = "+fix-cortex-a53-835769",
  panel_width = 16, cache_line = 64, cache_bytes = 1048576,
  rates = <multiply_adds = 25, weights_read = 4, values_moved = 4>,
  variants = [
    #target.variant<name = "neon", level = 1, cpu = "generic", vector_bits = 128,
                    registers = 32, converts_half = true, dots = [#fmla, #smull, #smlal]>,
    #target.variant<name = "dotprod", level = 2, cpu = "generic", extends = true, vector_bits = 128,
                    registers = 32, converts_half = true, dots = [#fmla, #sdot, #smlal]>,
    #target.variant<name = "i8mm", level = 3, cpu = "generic", extends = true, vector_bits = 128,
                    registers = 32, converts_half = true,
                    dots = [#fmla, #sdot, #smlal, #smmla]>,
    #target.variant<name = "bf16", level = 4, cpu = "generic", extends = true, vector_bits = 128,
                    registers = 32, converts_half = true,
                    dots = [#fmla, #sdot, #smlal, #smmla, #bfmmla]>]>} {}
