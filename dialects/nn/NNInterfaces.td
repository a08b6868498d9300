#ifndef LAPIDARY_DIALECTS_NN_NNINTERFACES_TD
#define LAPIDARY_DIALECTS_NN_NNINTERFACES_TD

include "mlir/IR/OpBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def NN_SizeDefiner : OpInterface<"SizeDefiner"> {
  let cppNamespace = "::lapidary::nn";
  let description = "An op that is the one definition of some size symbols.";
  let methods = [
    InterfaceMethod<"The symbols, with their ranges and typical values.",
                    "::llvm::SmallVector<::lapidary::SizeSymbol>",
                    "getDefinedSizes">
  ];
}

defvar NN_DefinesSizes = DeclareOpInterfaceMethods<NN_SizeDefiner>;

// Effects.h explains these.
def NN_SizeResource : Resource<"::lapidary::nn::SizeResource">;
def NN_FailureResource : Resource<"::lapidary::nn::FailureResource">;
def NN_ReadSizes : MemRead<NN_SizeResource>;
def NN_WriteSizes : MemWrite<NN_SizeResource>;
def NN_MayFail : MemWrite<NN_FailureResource>;
def NN_ReadsSizes : MemoryEffects<[NN_ReadSizes]>;

#endif // LAPIDARY_DIALECTS_NN_NNINTERFACES_TD
