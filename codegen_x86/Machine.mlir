// Every x86-64 variant. A row's rate is roughly that of a core with two vector
// units, and serves only to rank it.

// With no FMA, a product needs a register too.
#mulps = #target.dot<name = "mulps", columns = 4, rate = 4, tiles = [2 x 4, 10 x 1], unroll = 4>
#fma256 = #target.dot<name = "fma", columns = 8, rate = 16, tiles = [6 x 2, 10 x 1], unroll = 4>
#fma512 = #target.dot<name = "fma", columns = 16, rate = 32,
                      tiles = [8 x 3, 6 x 4, 5 x 5, 12 x 2, 10 x 1], unroll = 4>

// Widening the bytes makes a step long already. More rows share that work,
// which with 16 registers is worth some sums in memory.
#pmaddwd128 = #target.dot<name = "pmaddwd", lhs = ui8, rhs = i8, sum = i32, columns = 4,
                          depth = 4, group = 4, rate = 10, tiles = [4 x 2, 10 x 1]>
#pmaddwd256 = #target.dot<name = "pmaddwd", lhs = ui8, rhs = i8, sum = i32, columns = 8,
                          depth = 4, group = 4, rate = 22, tiles = [8 x 2, 10 x 1]>
#pmaddwd512 = #target.dot<name = "pmaddwd", lhs = ui8, rhs = i8, sum = i32, columns = 16,
                          depth = 4, group = 4, rate = 44, tiles = [8 x 2, 10 x 1]>

// With 4-bit weights, nothing saturates, and 16 bits hold the sums of 32 products.
#pmaddubsw128 = #target.dot<name = "pmaddubsw", lhs = ui4, rhs = i8, sum = i16, columns = 4,
                            depth = 4, group = 4, rate = 20, tiles = [6 x 2, 10 x 1]>
#pmaddubsw256 = #target.dot<name = "pmaddubsw", lhs = ui4, rhs = i8, sum = i16, columns = 8,
                            depth = 4, group = 4, rate = 44, tiles = [6 x 2, 10 x 1]>
#pmaddubsw512 = #target.dot<name = "pmaddubsw", lhs = ui4, rhs = i8, sum = i16, columns = 16,
                            depth = 4, group = 4, rate = 88, tiles = [6 x 4, 8 x 3, 12 x 2, 10 x 1]>

// With 7 bits, they hold those of 2. Whole bytes take these rows too, but for the
// few pairs that are too large.
#pmaddubsw7x128 = #target.dot<name = "pmaddubsw7", lhs = ui8, rhs = i7, sum = i32, columns = 4,
                              depth = 4, group = 4, rate = 16, tiles = [2 x 4, 10 x 1], unroll = 4>
#pmaddubsw7x256 = #target.dot<name = "pmaddubsw7", lhs = ui8, rhs = i7, sum = i32, columns = 8,
                              depth = 4, group = 4, rate = 32, tiles = [6 x 2, 10 x 1], unroll = 4>
#pmaddubsw7x512 = #target.dot<name = "pmaddubsw7", lhs = ui8, rhs = i7, sum = i32, columns = 16,
                              depth = 4, group = 4, rate = 64, tiles = [12 x 2, 10 x 1], unroll = 2>

#vpdpbusd256 = #target.dot<name = "vpdpbusd", feature = "avxvnni", lhs = ui8, rhs = i8, sum = i32,
                           columns = 8, depth = 4, group = 4, rate = 64,
                           tiles = [6 x 2, 10 x 1], unroll = 4>
#vpdpbusd512 = #target.dot<name = "vpdpbusd", feature = "avx512vnni", lhs = ui8, rhs = i8, sum = i32,
                           columns = 16, depth = 4, group = 4, rate = 128,
                           tiles = [6 x 4, 8 x 3, 5 x 5, 12 x 2, 10 x 1], unroll = 4>

// A product needs a register of its own here, too.
#pmaddwd16x128 = #target.dot<name = "pmaddwd16", lhs = i16, rhs = i16, sum = i32, columns = 4,
                             depth = 2, group = 2, rate = 12, tiles = [2 x 4, 10 x 1], unroll = 4>
#pmaddwd16x256 = #target.dot<name = "pmaddwd16", lhs = i16, rhs = i16, sum = i32, columns = 8,
                             depth = 2, group = 2, rate = 28, tiles = [6 x 2, 10 x 1], unroll = 4>
#pmaddwd16x512 = #target.dot<name = "pmaddwd16", lhs = i16, rhs = i16, sum = i32, columns = 16,
                             depth = 2, group = 2, rate = 56,
                             tiles = [8 x 3, 6 x 4, 12 x 2, 10 x 1], unroll = 4>

#vpdpwssd256 = #target.dot<name = "vpdpwssd", feature = "avxvnni", lhs = i16, rhs = i16, sum = i32,
                           columns = 8, depth = 2, group = 2, rate = 32,
                           tiles = [6 x 2, 10 x 1], unroll = 4>
#vpdpwssd512 = #target.dot<name = "vpdpwssd", feature = "avx512vnni", lhs = i16, rhs = i16, sum = i32,
                           columns = 16, depth = 2, group = 2, rate = 64,
                           tiles = [6 x 4, 8 x 3, 5 x 5, 12 x 2, 10 x 1], unroll = 4>

#vdpbf16ps = #target.dot<name = "vdpbf16ps", feature = "avx512bf16", lhs = bf16, rhs = bf16, sum = f32,
                         columns = 16, depth = 2, group = 2, rate = 64,
                         tiles = [6 x 4, 8 x 3, 5 x 5, 12 x 2, 10 x 1], unroll = 4, flushes = true>

// Intel gives 1,024 and 512 for the unit alone. A task's copies take their share.
#tdpbusd = #target.dot<name = "tdpbusd", feature = "amx-int8", lhs = ui8, rhs = i8, sum = i32,
                       rows = 16, columns = 16, depth = 64, group = 4, rate = 512, tiles = [32 x 2]>
#tdpbf16ps = #target.dot<name = "tdpbf16ps", feature = "amx-bf16", lhs = bf16, rhs = bf16, sum = f32,
                         rows = 16, columns = 16, depth = 32, group = 2, rate = 256, tiles = [32 x 2],
                         flushes = true>

// LLVM would take `vpdpwssd` apart to shorten its latency, which a tile hides.
// The few CPUs that do not list `prefetchw` take it for a NOP.
module attributes {target.machine = #target.machine<
  backend = "x86-64", triple = "x86_64-unknown-linux-gnu", features = "+fast-dpwssd,+prfchw",
  panel_width = 16, cache_line = 64, cache_bytes = 1048576, slow_subnormals = true,
  mixed_streams = true,
  rates = <multiply_adds = 60, weights_read = 5, values_moved = 8>,
  variants = [
    #target.variant<name = "x86-64-v2", level = 2, cpu = "x86-64-v2", vector_bits = 128,
                    registers = 16, dots = [#mulps, #pmaddwd128, #pmaddubsw128, #pmaddubsw7x128,
                                            #pmaddwd16x128]>,
    #target.variant<name = "x86-64-v3", level = 3, cpu = "x86-64-v3", vector_bits = 256,
                    registers = 16, converts_half = true,
                    dots = [#fma256, #pmaddwd256, #pmaddubsw256, #pmaddubsw7x256, #pmaddwd16x256]>,
    #target.variant<name = "x86-64-v3-vnni", level = 3, cpu = "x86-64-v3", extends = true,
                    vector_bits = 256, registers = 16, converts_half = true,
                    dots = [#fma256, #vpdpbusd256, #vpdpwssd256]>,
    #target.variant<name = "x86-64-v4", level = 4, cpu = "x86-64-v4", vector_bits = 512,
                    registers = 32, converts_half = true,
                    dots = [#fma512, #pmaddwd512, #pmaddubsw512, #pmaddubsw7x512, #pmaddwd16x512]>,
    #target.variant<name = "x86-64-v4-vnni", level = 4, cpu = "x86-64-v4", extends = true,
                    vector_bits = 512, registers = 32, converts_half = true,
                    dots = [#fma512, #vpdpbusd512, #vpdpwssd512]>,
    #target.variant<name = "x86-64-v4-bf16", level = 4, cpu = "x86-64-v4", extends = true,
                    vector_bits = 512, registers = 32, converts_half = true,
                    dots = [#fma512, #vpdpbusd512, #vpdpwssd512, #vdpbf16ps]>,
    // Only for those who name it.
    #target.variant<name = "x86-64-v4-amx", level = 4, cpu = "x86-64-v4", extends = true,
                    vector_bits = 512, registers = 32, converts_half = true,
                    dots = [#fma512, #vpdpbusd512, #vpdpwssd512, #vdpbf16ps, #tdpbusd, #tdpbf16ps]>]>} {}
