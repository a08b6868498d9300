// RUN: lapidary-opt %s --split-input-file --verify-diagnostics

// expected-error @below {{uses 's0', which nothing before it defines}}
func.func @in_an_argument(%x: !nn.tensor<[s0], f32>) {
  return
}

// -----

// expected-error @below {{uses 's0', which nothing before it defines}}
func.func @in_a_packed_shape(%x: !nn.tensor<[1], i8> {nn.shape = #nn<exprs[s0]>}) {
  return
}

// -----

func.func @in_a_formula() {
  %y = nn.map <[], i64> {
    // expected-error @below {{uses 's0', which nothing before it defines}}
    %0 = nn.index min(s0, 8)
    nn.yield %0 : i64
  }
  nn.define_size s0<typical 4> = 4
  return
}

// -----

func.func @of_the_other_kind(%x: !nn.tensor<[], i64>) {
  nn.read_size v0<typical 4> = %x[0] : !nn.tensor<[], i64>
  // expected-error @below {{uses 's0', which nothing before it defines}}
  %y = nn.reshape %x : <[], i64> -> <[s0], i64>
  return
}

// -----

func.func @in_its_own_definition() {
  // expected-error @below {{uses 's0', which nothing before it defines}}
  nn.define_size s0<typical 4> = s0 + 1
  return
}

// -----

func.func @in_its_own_start() {
  // expected-error @below {{uses 's1', which nothing before it defines}}
  nn.loop s0<typical 1> while -s0 carries [s1<typical 1>] = [s1] {
    nn.pass [s1]
  }
  return
}

// -----

func.func @before_the_branch_ends() {
  nn.if 0 defines [s0<typical 1>] {
    // expected-error @below {{uses 's0', which nothing before it defines}}
    nn.pass [s0]
  } else {
    nn.pass [1]
  }
  return
}

// -----

func.func @in_the_other_branch() {
  nn.if 0 defines [s1<typical 4>] {
    // expected-note @below {{it is defined here}}
    nn.define_size s0<typical 4> = 4
    nn.pass [s0]
  } else {
    // expected-error @below {{uses 's0' outside the region that defines it}}
    nn.pass [s0]
  }
  return
}

// -----

func.func @twice() {
  // expected-note @below {{it is defined here}}
  nn.input_size s0<typical 4>
  // expected-error @below {{defines 'v0', whose number is taken}}
  nn.define_size v0<typical 4> = 4
  return
}

// -----

func.func @nested_input() {
  nn.loop s0<typical 1> while -s0 carries [] = [] {
    // expected-error @below {{must be directly in a function or a program, not in 'nn.loop'}}
    nn.input_size s1<typical 4>
    nn.pass []
  }
  return
}

// -----

func.func @typical() {
  // expected-error @below {{gives 's0' the typical value 64, outside its range 1 to 8}}
  nn.input_size s0<min 1, max 8, typical 64>
  return
}

// -----

func.func @negative_size() {
  // expected-error @below {{gives 's0' the range -1 to 8, but a size lies in 0 to 281474976710656}}
  nn.input_size s0<min -1, max 8, typical 4>
  return
}

// -----

// expected-error @below {{expected a symbol to define, but got 'd0'}}
nn.input_size d0<typical 4>

// -----

func.func @read_type(%x: !nn.tensor<[], i32>) {
  // expected-error @below {{must read 'i64', not 'i32'}}
  nn.read_size v0<typical 4> = %x[0] : !nn.tensor<[], i32>
  return
}

// -----

func.func @read_position(%x: !nn.tensor<[2], i64>) {
  // expected-error @below {{reads position 2 of 2 elements}}
  nn.read_size v0<typical 4> = %x[2] : !nn.tensor<[2], i64>
  return
}
