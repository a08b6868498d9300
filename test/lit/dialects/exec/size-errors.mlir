// RUN: lapidary-opt %s --split-input-file --verify-diagnostics

// A kernel does not see the program's symbols.
exec.kernel @size [] {
^bb0(%y: memref<?xi64>):
  // expected-error @below {{uses 's0', which nothing before it defines}}
  %0 = nn.index s0
  exec.store %0, %y[0] : i64, memref<?xi64>
}
exec.program {
  nn.input_size s0<typical 64>
}

// -----

exec.program {
  // expected-error @below {{uses 's0', which nothing before it defines}}
  %y = exec.output 0 [s0] : memref<?xf32>
}

// -----

exec.kernel @size [] takes [s0<typical 64>] {
^bb0(%y: memref<?xi64>):
  %0 = nn.index s0
  exec.store %0, %y[0] : i64, memref<?xi64>
}
exec.program {
  %y = exec.output 0 [] : memref<?xi64>
  // expected-error @below {{has 0 sizes, but @size takes 1}}
  exec.launch @size(%y) flops 0 bytes 0 : memref<?xi64>
}

// -----

exec.kernel @size [] takes [s0<max 8, typical 8>] {
^bb0(%y: memref<?xi64>):
  %0 = nn.index s0
  exec.store %0, %y[0] : i64, memref<?xi64>
}
exec.program {
  nn.input_size s1<max 8, typical 8>
  %y = exec.output 0 [] : memref<?xi64>
  // expected-error @below {{gives 's1 + 1', from 1 to 9, for 's0', from 0 to 8}}
  exec.launch @size(%y) with [s1 + 1] flops 0 bytes 0 : memref<?xi64>
}
