// RUN: lapidary-opt %s --split-input-file --verify-diagnostics

func.func @storage_type(%x: !nn.tensor<[4], f16>) {
  %y = nn.map <[4], f16> {
    // expected-error @below {{must move 'f32' for an element of 'f16', not 'f16'}}
    %0 = nn.load %x[d0] : !nn.tensor<[4], f16> -> f16
    %1 = arith.extf %0 : f16 to f32
    nn.yield %1 : f32
  }
  return
}

// -----

func.func @unbound_loop() {
  %y = nn.map <[4], i64> {
    // expected-error @below {{uses 'd1' within 1 loops and with 0 variables}}
    %0 = nn.index d1
    nn.yield %0 : i64
  }
  return
}

// -----

func.func @one_factor() {
  %y = nn.map <[], i64> {
    // expected-error @below {{must yield ('i64', 'i64'), not ('i64')}}
    %0 = nn.reduce dot [4] -> i64 {
      %1 = nn.index d0
      nn.yield %1 : i64
    }
    nn.yield %0 : i64
  }
  return
}

// -----

func.func @reshape(%x: !nn.tensor<[2, 3], f32>) {
  // expected-error @below {{turns 6 elements into 7}}
  %y = nn.reshape %x : <[2, 3], f32> -> <[7], f32>
  return
}

// -----

func.func @concat(%x: !nn.tensor<[s0], f32>) {
  nn.input_size s0<typical 64>
  // expected-error @below {{has parts that add up to s0 * 2, not s0}}
  %y = nn.concat axis 0 %x, %x : !nn.tensor<[s0], f32>, !nn.tensor<[s0], f32> -> <[s0], f32>
  return
}

// -----

func.func @attention_without_scores(%x: !nn.tensor<[4], f32>) {
  %y = nn.map <[], f32> {
    // expected-error @below {{must hold a 'dot', and have a 'weight_type'}}
    %0 = nn.reduce attend [4] -> f32 {
      %1 = nn.load %x[d0] : !nn.tensor<[4], f32> -> f32
      nn.yield %1, %1 : f32, f32
    } {weight_type = f32}
    nn.yield %0 : f32
  }
  return
}

// -----

// expected-error @below {{must yield one 'f32', but yields ('i64')}}
%y = nn.map <[], f16> {
  %0 = nn.index 1
  nn.yield %0 : i64
}

// -----

func.func @reinterpret(%x: !nn.tensor<[2], f32>) {
  // expected-error @below {{must keep the size of an element, but turns 'f32' into 'f16'}}
  %y = nn.reshape %x : <[2], f32> -> <[2], f16>
  return
}

// -----

func.func @concat_axis(%x: !nn.tensor<[2], f32>) {
  // expected-error @below {{has axis 1, but rank 1}}
  %y = nn.concat axis 1 %x : !nn.tensor<[2], f32> -> <[2], f32>
  return
}

// -----

func.func @concat_part(%x: !nn.tensor<[2], f16>) {
  // expected-error @below {{cannot have a part of type '!nn.tensor<[2], f16>' in '!nn.tensor<[2], f32>'}}
  %y = nn.concat axis 0 %x : !nn.tensor<[2], f16> -> <[2], f32>
  return
}

// -----

func.func @rank(%x: !nn.tensor<[2, 3], f32>) {
  %y = nn.map <[6], f32> {
    // expected-error @below {{has 1 indices for rank 2}}
    %0 = nn.load %x[d0] : !nn.tensor<[2, 3], f32> -> f32
    nn.yield %0 : f32
  }
  return
}

// -----

func.func @no_padding(%x: !nn.tensor<[4], f32>) {
  %y = nn.map <[4], f32> {
    // expected-error @below {{must have padding if and only if it has guards, and has 1}}
    %0 = "nn.load"(%x) <{indices = #nn<exprs[d0 - 1]>, guards = #nn<exprs[d0 - 1]>,
                         operandSegmentSizes = array<i32: 1, 0, 0>}> : (!nn.tensor<[4], f32>) -> f32
    nn.yield %0 : f32
  }
  return
}

// -----

%y = nn.map <[], i64> {
  %0 = nn.reduce max [4] -> i64 {
    // expected-error @below {{must not be inside another reduction, but is in 'max'}}
    %1 = nn.reduce add [4] -> i64 {
      %2 = nn.index d0 * d1
      nn.yield %2 : i64
    }
    nn.yield %1 : i64
  }
  nn.yield %0 : i64
}

// -----

// expected-error @below {{must have an argument for each result ('!nn.tensor<[4], f32>'), but has ()}}
%y = nn.routine [] -> !nn.tensor<[4], f32> {
  nn.yield
}

// -----

func.func @routine_start(%x: !nn.tensor<[2], f32>) {
  // expected-error @below {{must start from tensors of its results' types ('!nn.tensor<[4], f32>'), not ('!nn.tensor<[2], f32>')}}
  %y = nn.routine [] from(%x : !nn.tensor<[2], f32>) -> !nn.tensor<[4], f32> {
  ^bb0(%result: !nn.tensor<[4], f32>):
    nn.yield
  }
  return
}

// -----

// expected-error @below {{has 2 dtypes for 1 inputs and results}}
%y = nn.call "f"() {dtypes = array<i64: 1, 1>, payload = ""} : () -> !nn.tensor<[], f32>

// -----

// expected-error @below {{must be given 0 sizes and 0 tensors, not 1 and 0}}
nn.if 0 defines [] {
  nn.pass []
} else {
  nn.pass [4]
}

// -----

func.func @carried_rank(%x: !nn.tensor<[], f32>) {
  // expected-error @below {{cannot take '!nn.tensor<[], f32>' for '!nn.tensor<[1], f32>'}}
  %y = nn.loop s0<typical 1> while -s0 carries [] = []
      from(%x : !nn.tensor<[], f32>) -> !nn.tensor<[1], f32> {
  ^bb0(%earlier: !nn.tensor<[1], f32>):
    nn.pass [] %earlier : !nn.tensor<[1], f32>
  }
  return
}

// -----

// expected-error @below {{must end each region with 'nn.pass', not 'nn.yield'}}
nn.if 0 defines [] {
  nn.yield
} else {
  nn.pass []
}

// -----

// expected-error @below {{unknown name 'mod'}}
func.func private @spelling(!nn.tensor<[mod(s0, 2)], f32>)
