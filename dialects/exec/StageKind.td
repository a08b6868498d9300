include "mlir/IR/EnumAttr.td"

def Exec_StageKind : I32EnumAttr<"StageKind", "what a stage does", [
    I32EnumAttrCase<"Statements", 0, "statements">,
    I32EnumAttrCase<"Rows", 1, "rows">,
    I32EnumAttrCase<"KeepTerms", 2, "keep_terms">,
    I32EnumAttrCase<"Window", 3, "window">,
    I32EnumAttrCase<"PackColumns", 4, "pack_columns">,
    I32EnumAttrCase<"Product", 5, "product">]> {
  let cppNamespace = "::lapidary::exec";
}
