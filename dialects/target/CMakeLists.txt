lapidary_tablegen(LapidaryTargetIncGen Target.td
  TargetDialect.h.inc -gen-dialect-decls
  TargetDialect.cpp.inc -gen-dialect-defs
  TargetAttributes.h.inc -gen-attrdef-decls
  TargetAttributes.cpp.inc -gen-attrdef-defs)

lapidary_library(LapidaryTarget
  SOURCES Target.cpp
  DEPENDS LapidaryTargetIncGen)
