include "mlir/IR/EnumAttr.td"

def Exec_StageKind : I32EnumAttr<"StageKind", "what a stage does", [
    I32EnumAttrCase<"Statements", 0, "statements">,
    I32EnumAttrCase<"Rows", 1, "rows">,
    I32EnumAttrCase<"KeepTerms", 2, "keep_terms">,
    I32EnumAttrCase<"Window", 3, "window">,
    I32EnumAttrCase<"PackColumns", 4, "pack_columns">,
    I32EnumAttrCase<"Product", 5, "product">,
    I32EnumAttrCase<"Elements", 6, "elements">,
    I32EnumAttrCase<"Transpose", 7, "transpose">,
    I32EnumAttrCase<"TeamRows", 8, "team_rows">,
    I32EnumAttrCase<"TeamResults", 9, "team_results">,
    I32EnumAttrCase<"TeamTerms", 10, "team_terms">,
    I32EnumAttrCase<"Scores", 11, "scores">,
    I32EnumAttrCase<"Finish", 12, "finish">,
    I32EnumAttrCase<"Library", 13, "library">,
    I32EnumAttrCase<"AttendTiles", 14, "attend_tiles">,
    I32EnumAttrCase<"AttendRows", 15, "attend_rows">]> {
  let cppNamespace = "::lapidary::exec";
}
