// RUN: lapidary-opt %s --split-input-file --verify-diagnostics

func.func @storage_type(%x: !nn.tensor<[4], f16>) {
  %y = nn.map <[4], f16> {
    // expected-error @below {{must give 'f32'}}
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
    // expected-error @below {{must yield 'i64', 'i64'}}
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
  // expected-error @below {{has parts that add up to s0 * 2}}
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
