lapidary_tablegen(LapidaryNNIncGen NNOps.td
  NNDialect.h.inc -gen-dialect-decls
  NNDialect.cpp.inc -gen-dialect-defs
  NNEnums.h.inc -gen-enum-decls
  NNEnums.cpp.inc -gen-enum-defs
  NNAttributes.h.inc -gen-attrdef-decls
  NNAttributes.cpp.inc -gen-attrdef-defs
  NNTypes.h.inc -gen-typedef-decls
  NNTypes.cpp.inc -gen-typedef-defs
  NNOps.h.inc -gen-op-decls
  NNOps.cpp.inc -gen-op-defs)

lapidary_tablegen(LapidaryNNInterfacesIncGen NNInterfaces.td
  NNInterfaces.h.inc -gen-op-interface-decls
  NNInterfaces.cpp.inc -gen-op-interface-defs)

lapidary_library(LapidaryNN
  SOURCES
    Angle.cpp
    ByteBlocks.cpp
    Codes.cpp
    Constants.cpp
    Exp.cpp
    Expr.cpp
    ExprRanges.cpp
    Formula.cpp
    NNDialect.cpp
    NNOps.cpp
    Routine.cpp
    Scalar.cpp
    Sizes.cpp
    SizeVerifier.cpp
    Storage.cpp
    TensorBuilder.cpp
    Tidy.cpp
  DEPENDS LapidaryNNIncGen LapidaryNNInterfacesIncGen)
