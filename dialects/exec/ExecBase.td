#ifndef LAPIDARY_DIALECTS_EXEC_EXECBASE_TD
#define LAPIDARY_DIALECTS_EXEC_EXECBASE_TD

include "dialects/nn/NNBase.td"

def Exec_Dialect : Dialect {
  let name = "exec";
  let cppNamespace = "::lapidary::exec";
  let summary = "Kernels, buffers, and the host program that launches them";
  let description = [{
    This is all that a back end sees. A buffer is a flat `memref`, whose memory
    space says where it lives. Kernels hold the formulas of the `nn` dialect,
    schedules say how a machine runs them, and the program holds the ops on sizes.
  }];
  let dependentDialects = ["::lapidary::nn::NNDialect"];
  let extraClassDeclaration = [{
    /// They have a header of their own, since only back ends need them.
    void addScheduleOps();
  }];
}

class Exec_Op<string mnemonic, list<Trait> traits = []>
    : Op<Exec_Dialect, mnemonic, traits>;

#endif // LAPIDARY_DIALECTS_EXEC_EXECBASE_TD
