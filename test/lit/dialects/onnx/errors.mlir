// RUN: lapidary-opt %s --split-input-file --verify-diagnostics

// The importer checks each node against its schema, so the ops have only the constraints of ODS.

func.func @sequence(%x: !onnx.sequence<tensor<*xf32>>) {
  // expected-error @below {{operand #0 must be tensor, but got '!onnx.sequence<tensor<*xf32>>'}}
  %y = onnx.Relu %x : (!onnx.sequence<tensor<*xf32>>) -> tensor<*xf32>
  return
}

// -----

// expected-error @below {{requires attribute 'value'}}
%0 = onnx.Constant : tensor<f32>

// -----

func.func @types(%x: tensor<f32>) {
  // expected-error @below {{got 2 operands and 1 types}}
  %y = onnx.Add %x, %x : (tensor<f32>) -> tensor<*xf32>
  return
}
