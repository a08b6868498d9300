// RUN: lapidary-opt %s | lapidary-opt | FileCheck %s

// A description prints as a table, with a line for each row, and leaves out what is usual.

// CHECK: #dot = #target.dot<name = "fma", columns = 4, rate = 8, tiles = [6 x 4, 10 x 1]>
// CHECK: #dot1 = #target.dot<name = "smmla", feature = "i8mm", lhs = i8, rhs = i8, sum = i32, rows = 2, columns = 2, depth = 8, group = 4, rate = 64, tiles = [4 x 6]>
// CHECK: #variant = #target.variant<name = "i8mm", {{.*}} dots = [#dot, #dot1]>
// CHECK: #machine = #target.machine<backend = "aarch64", {{.*}} variants = [#variant]>
// CHECK: module attributes {target.machine = #machine}
#fma = #target.dot<name = "fma", rows = 1, columns = 4, rate = 8, tiles = [6 x 4, 10 x 1]>
#smmla = #target.dot<name = "smmla", feature = "i8mm", lhs = i8, rhs = i8, sum = i32, rows = 2,
                     columns = 2, depth = 8, group = 4, rate = 64, tiles = [4 x 6]>
module attributes {target.machine = #target.machine<
  backend = "aarch64", triple = "aarch64-unknown-linux-gnu", panel_width = 16, cache_line = 64,
  variants = [#target.variant<name = "i8mm", level = 3, cpu = "generic", vector_bits = 128,
                              registers = 32, dots = [#fma, #smmla]>]>} {}
