// RUN: lapidary-opt %s --split-input-file --verify-diagnostics

// expected-error @below {{must end with the only use of its last buffer, an 'exec.store'}}
exec.kernel @in_place [4] {
^bb0(%x: memref<?xf32>):
  %0 = nn.load %x[d0] : memref<?xf32> -> f32
  exec.store %0, %x[d0] : f32, memref<?xf32>
}

// -----

exec.program {
  // expected-error @below {{cannot run on the host}}
  %0 = nn.constant dense<1.0> : tensor<f32> -> <[], f32>
}

// -----

exec.program {
  %y = exec.output 0 [] : memref<?xf32>
  // expected-error @below {{launches @missing, which is no kernel}}
  exec.launch @missing(%y) flops 0 bytes 0 : memref<?xf32>
}

// -----

exec.kernel @stores_bits [] {
^bb0(%y: memref<?xf16>):
  %0 = arith.constant 1.0 : f16
  // expected-error @below {{must be given 'f32', not 'f16'}}
  exec.store %0, %y[0] : f16, memref<?xf16>
}

// -----

exec.kernel @one [] {
^bb0(%y: memref<?xi64>):
  %0 = nn.index 1
  exec.store %0, %y[0] : i64, memref<?xi64>
}
exec.program {
  %y = exec.output 0 [] : memref<?xf32>
  // expected-error @below {{has the buffers ('memref<?xf32>'), but @one takes ('memref<?xi64>')}}
  exec.launch @one(%y) flops 0 bytes 0 : memref<?xf32>
}
