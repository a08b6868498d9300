// RUN: lapidary-opt %s --target cuda --lapidary-schedule --convert-exec-to-code | FileCheck %s

// A kernel claims no more alignment than every launch gives it.

// CHECK: llvm.load {{.*}} {alignment = 16 : i64} : !llvm.ptr<1> -> vector<4xf32>
// CHECK: llvm.store {{.*}} {alignment = 8 : i64} : vector<4xf32>
exec.program {
  %x = exec.input 0 : memref<?xf32>
  %y = exec.output 0 [130] : memref<?xf32>
  %part = exec.view %y[264] : memref<?xf32> -> memref<?xf32>
  exec.launch @copy(%x, %y) flops 0 bytes 512 : memref<?xf32>, memref<?xf32>
  exec.launch @copy(%x, %part) flops 0 bytes 512 : memref<?xf32>, memref<?xf32>
}
exec.kernel @copy [64] {
^bb0(%x: memref<?xf32>, %y: memref<?xf32>):
  %0 = nn.load %x[d0] : memref<?xf32> -> f32
  exec.store %0, %y[d0] : f32, memref<?xf32>
}
