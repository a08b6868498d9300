lapidary_tablegen(LapidaryExecIncGen ExecOps.td
  ExecDialect.h.inc "-gen-dialect-decls -dialect=exec"
  ExecDialect.cpp.inc "-gen-dialect-defs -dialect=exec"
  ExecOps.h.inc -gen-op-decls
  ExecOps.cpp.inc -gen-op-defs)
lapidary_tablegen(LapidaryStageKindIncGen StageKind.td
  StageKind.h.inc -gen-enum-decls
  StageKind.cpp.inc -gen-enum-defs)
lapidary_tablegen(LapidaryScheduleIncGen ScheduleOps.td
  ScheduleOps.h.inc -gen-op-decls
  ScheduleOps.cpp.inc -gen-op-defs)

lapidary_library(LapidaryExec
  SOURCES ExecOps.cpp ScheduleOps.cpp
  LINKS LapidaryNN LapidaryTarget
  DEPENDS LapidaryExecIncGen LapidaryScheduleIncGen LapidaryStageKindIncGen)
