// RUN: seq -f 's%%g<typical 1>' -s , 0 510 | xargs -I ALL sed 's/\[SIZES\]/[ALL]/' %s > %t
// RUN: lapidary-opt %t --target cuda --lapidary-schedule --convert-exec-to-code --verify-diagnostics

// expected-error @below {{depends on 512 tensors and dynamic sizes, but a CUDA kernel takes at most 511}}
// expected-note @below {{divide its inputs among several nodes}}
exec.kernel @fill [s0] takes [SIZES] {
^bb0(%y: memref<?xi64>):
  %0 = nn.index d0
  exec.store %0, %y[d0] : i64, memref<?xi64>
}
