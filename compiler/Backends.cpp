#include "compiler/Backends.h"

#include "codegen_arm/Backend.h"
#include "codegen_cuda/Backend.h"
#include "codegen_x86/Backend.h"

namespace lapidary {

static constinit const x86::Backend x86Backend;
static constinit const arm::Backend armBackend;
static constinit const cuda::Backend cudaBackend;

ArrayRef<const Backend *> getBackends() {
  static constexpr std::array<const Backend *, 3> backends = {
      &x86Backend, &armBackend, &cudaBackend};
  return backends;
}

SmallVector<StringRef> listTargets() {
  return llvm::map_to_vector(getBackends(), std::mem_fn(&Backend::getName));
}

const Backend *findBackend(StringRef name) {
  for (const Backend *backend : getBackends())
    if (backend->getName() == name)
      return backend;
  return nullptr;
}

const cpu::CpuBackend &getHostBackend() { return x86Backend; }

} // namespace lapidary
