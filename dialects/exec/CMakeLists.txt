lapidary_tablegen(LapidaryExecIncGen ExecOps.td
  ExecDialect.h.inc "-gen-dialect-decls -dialect=exec"
  ExecDialect.cpp.inc "-gen-dialect-defs -dialect=exec"
  ExecOps.h.inc -gen-op-decls
  ExecOps.cpp.inc -gen-op-defs)

lapidary_library(LapidaryExec
  SOURCES ExecOps.cpp
  LINKS LapidaryNN
  DEPENDS LapidaryExecIncGen)
