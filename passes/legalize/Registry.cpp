#include "passes/legalize/Registry.h"

#include "passes/Passes.h"

namespace lapidary {

const Registry &Registry::get() {
  static const Registry registry = [] {
    Registry ops;
    for (auto addFamily :
         {addActivations, addArithmetic, addConvolution, addGathers,
          addGenerators, addMatrixProducts, addNormalizations, addPooling,
          addReductions, addReshapes, addResize, addSlices})
      addFamily(ops);
    return ops;
  }();
  return registry;
}

const Registry::Lowering *Registry::find(StringRef opName) const {
  auto found = lowerings.find(opName);
  return found == lowerings.end() ? nullptr : &found->second;
}

bool hasLowering(StringRef opName) {
  return Registry::get().find(opName) != nullptr;
}

} // namespace lapidary
