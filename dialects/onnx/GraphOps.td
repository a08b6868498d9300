// The ops of the `onnx` dialect that are not generated from a schema.

#ifndef LAPIDARY_DIALECTS_ONNX_GRAPHOPS_TD
#define LAPIDARY_DIALECTS_ONNX_GRAPHOPS_TD

include "dialects/onnx/OnnxBase.td"

def Onnx_ConstantOp : Onnx_Op<"Constant"> {
  let summary = "An initializer, or a Constant node in any of its spellings";
  let description = [{
    `getConstantValue` decides how the elements are held.

    ```mlir
    %shape = onnx.Constant {value = dense<[1, -1]> : tensor<2xi64>} : tensor<2xi64>
    ```
  }];
  let arguments = (ins ElementsAttr:$value);
  let results = (outs Onnx_Tensor:$output);
  let builders = [
    OpBuilder<(ins "::mlir::ElementsAttr":$value), [{
      $_state.addTypes(value.getType());
      $_state.addAttribute(getValueAttrName($_state.name), value);
    }]>
  ];
}

def Onnx_NoneOp : Onnx_Op<"none"> {
  let summary = "An optional input that a node leaves out";
  let description = [{
    ```mlir
    func.func @at_most(%x: tensor<4xf32>, %max: tensor<f32>) {
      %none = onnx.none : none
      %y = onnx.Clip %x, %none, %max : (tensor<4xf32>, none, tensor<f32>) -> tensor<*xf32>
      return
    }
    ```
  }];
  let results = (outs NoneType:$none);
  let builders = [
    OpBuilder<(ins), [{ $_state.addTypes($_builder.getNoneType()); }]>
  ];
}

def Onnx_RejectedOp : Onnx_Op<"rejected"> {
  let summary = "A node that cannot be compiled, and has been diagnosed";
  let description = [{
    It keeps the graph whole, so that one run can report the faults of all the
    other nodes. Its results' types mean nothing.

    ```mlir
    func.func @detect(%x: tensor<?x4xf32>) {
      %boxes = onnx.rejected %x : (tensor<?x4xf32>) -> tensor<*xf32>
      return
    }
    ```
  }];
  let arguments = (ins Variadic<AnyType>:$inputs);
  let results = (outs Variadic<AnyType>:$outputs);
}

def Onnx_YieldOp : Onnx_Op<"yield", [Terminator]> {
  let summary = "The outputs of a subgraph";
  let description = [{
    `declared_types` has, for each output, the type that the model declares for
    it, or `none`. Its shapes are hints, for where nothing is computed that
    could tell them: the scan output of a loop that runs no iteration.

    ```mlir
    func.func @choose(%c: tensor<i1>, %a: tensor<?xf32>, %b: tensor<4xf32>) {
      %y = onnx.If %c ({
        onnx.yield %a {declared_types = [none]} : (tensor<?xf32>) -> ()
      }, {
        onnx.yield %b {declared_types = [tensor<4xf32>]} : (tensor<4xf32>) -> ()
      }) : (tensor<i1>) -> tensor<*xf32>
      return
    }
    ```
  }];
  let arguments = (ins Variadic<AnyType>:$outputs,
                       OptionalAttr<TypeArrayAttr>:$declared_types);
}

def Onnx_ExternOp : Onnx_Op<"extern"> {
  let summary = "A node that is bound to a C function of the application's";
  let description = [{
    `node_attributes` are the node's own. Nothing can infer the results, so they
    are ranked as the model declares them, and `result_dims` has for each a list
    of its dimensions' symbols, with "" where there is none. An input or output
    that the node leaves out has the type `none`.

    ```mlir
    func.func @suppress(%boxes: tensor<?x4xf32>) {
      %kept = onnx.extern %boxes {node_attributes = {threshold = 0.5 : f32},
                                  result_dims = [["kept", ""]], symbol = "fast_nms"}
          : (tensor<?x4xf32>) -> tensor<?x4xf32>
      return
    }
    ```
  }];
  let arguments = (ins Variadic<Onnx_OptionalTensor>:$inputs, StrAttr:$symbol,
                       DictionaryAttr:$node_attributes, ArrayAttr:$result_dims);
  let results = (outs Variadic<Onnx_OptionalTensor>:$outputs);
}

#endif // LAPIDARY_DIALECTS_ONNX_GRAPHOPS_TD
