// RUN: lapidary-opt %s --split-input-file --verify-diagnostics

// expected-error @below {{must end with the only use of its last buffer}}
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
