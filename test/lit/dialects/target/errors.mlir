// RUN: lapidary-opt %s --split-input-file --verify-diagnostics

// expected-error @below {{has "target.name", but only a module has an attribute of this dialect: a machine, as 'target.machine'}}
module attributes {target.name = "x86"} {}

// -----
// expected-error @below {{'columns' must be positive, but is 0}}
#dot = #target.dot<name = "fma", columns = 0, rate = 8>

// -----
// expected-error @below {{'sdot' must have all of 'lhs', 'rhs' and 'sum', or none}}
#dot = #target.dot<name = "sdot", lhs = i8, sum = i32, columns = 4, rate = 8>

// -----
// expected-error @below {{the depth of 'fma', 6, is no multiple of its group, 4}}
#dot = #target.dot<name = "fma", columns = 4, depth = 6, group = 4, rate = 8>

// -----
// expected-error @below {{'fma' has a tile that is empty}}
#dot = #target.dot<name = "fma", columns = 4, rate = 8, tiles = [6 x 0]>

// -----
#fma = #target.dot<name = "fma", columns = 4, rate = 8, tiles = [6 x 4]>
// expected-error @below {{'vector_bits' must be a power of two from 64 on, but is 96}}
#v = #target.variant<name = "v", level = 1, cpu = "generic", vector_bits = 96, registers = 32, dots = [#fma]>

// -----
// expected-error @below {{'v' must have one row with no types, but has 0}}
#v = #target.variant<name = "v", level = 1, cpu = "generic", vector_bits = 128, registers = 32, dots = []>

// -----
#fma = #target.dot<name = "fma", columns = 4, rate = 8, tiles = [6 x 4]>
// expected-error @below {{a tile of 6 x 4 does not fit the 16 registers of 'v'}}
#v = #target.variant<name = "v", level = 1, cpu = "generic", vector_bits = 128, registers = 16, dots = [#fma]>

// -----
#fma = #target.dot<name = "fma", columns = 4, rate = 8, tiles = [6 x 4]>
#v = #target.variant<name = "v", level = 1, cpu = "generic", vector_bits = 128, registers = 32, dots = [#fma]>
// expected-error @below {{the name 'v' is used twice}}
#m = #target.machine<backend = "b", triple = "t", panel_width = 16, cache_line = 64, variants = [#v, #v]>

// -----
// expected-error @below {{'library' must be off, auto or required, but is 'on'}}
#m = #target.machine<backend = "b", triple = "t", panel_width = 16, cache_line = 64, library = "on", variants = []>

// -----
// expected-error @below {{a machine must have a variant}}
#m = #target.machine<backend = "b", triple = "t", panel_width = 16, cache_line = 64, variants = []>

// -----
#fma = #target.dot<name = "fma", columns = 16, rate = 8, tiles = [6 x 4]>
#v = #target.variant<name = "v", level = 1, cpu = "generic", vector_bits = 512, registers = 32, dots = [#fma]>
// expected-error @below {{a panel of 8 columns does not hold whole vectors of 'v', which have 16}}
#m = #target.machine<backend = "b", triple = "t", panel_width = 8, cache_line = 64, variants = [#v]>

// -----
#fma = #target.dot<name = "fma", columns = 4, rate = 8>
#v = #target.variant<name = "v", level = 1, cpu = "generic", vector_bits = 128, registers = 32, dots = [#fma]>
// expected-error @below {{'fma' must have tiles, on a machine with no shared memory}}
#m = #target.machine<backend = "b", triple = "t", panel_width = 16, cache_line = 64, variants = [#v]>

// -----
#fma = #target.dot<name = "fma", columns = 4, rate = 8, tiles = [6 x 4]>
#a = #target.dot<name = "a", lhs = i8, rhs = i8, sum = i32, columns = 4, depth = 4, group = 4, rate = 8, tiles = [6 x 4]>
#b = #target.dot<name = "b", lhs = i8, rhs = i8, sum = i32, columns = 4, depth = 8, group = 8, rate = 8, tiles = [6 x 4]>
#v = #target.variant<name = "v", level = 1, cpu = "generic", vector_bits = 128, registers = 32, dots = [#fma, #a, #b]>
// expected-error @below {{'a' and 'b' take the same weights, but in groups of 4 and 8}}
#m = #target.machine<backend = "b", triple = "t", panel_width = 16, cache_line = 64, variants = [#v]>
