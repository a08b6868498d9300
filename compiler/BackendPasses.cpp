#include "compiler/BackendPasses.h"

#include "compiler/Backends.h"

namespace lapidary {

#define GEN_PASS_DEF_CONVERTEXECTOCODE
#define GEN_PASS_DEF_SCHEDULEKERNELS
#include "compiler/BackendPasses.h.inc"

/// Null after an error.
static const Backend *getBackend(ModuleOp module) {
  StringRef name = target::getMachine(module).getBackend();
  const Backend *backend = findBackend(name);
  if (!backend)
    module.emitError() << "there is no back end '" << name << "'";
  return backend;
}

namespace {

struct ScheduleKernels : impl::ScheduleKernelsBase<ScheduleKernels> {
  void runOnOperation() override {
    const Backend *backend = getBackend(getOperation());
    if (!backend || failed(backend->schedule(getOperation())))
      signalPassFailure();
  }
};

struct ConvertExecToCode : impl::ConvertExecToCodeBase<ConvertExecToCode> {
  using Base::Base;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    target::MachineAttr machine = target::getMachine(module);
    target::VariantAttr variant = variantName.empty()
                                      ? machine.getVariants().front()
                                      : machine.findVariant(variantName);
    if (!variant) {
      module.emitError() << "the machine has no variant '" << variantName
                         << "'";
      return signalPassFailure();
    }
    const Backend *backend = getBackend(module);
    OwningOpRef<Operation *> code =
        backend ? backend->emit(module, variant) : nullptr;
    if (!code)
      return signalPassFailure();
    module.getBody()->clear();
    module.push_back(code.release());
    module->removeAttr(target::TargetDialect::machineAttrName);
  }
};

} // namespace
} // namespace lapidary
