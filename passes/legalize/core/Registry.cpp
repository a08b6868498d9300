#include "passes/legalize/core/Registry.h"

namespace lapidary {

Registry::Entry &Registry::Entry::condition(StringRef text) {
  conditions.push_back(text.str());
  return *this;
}

const Registry::Entry *Registry::find(StringRef opName) const {
  auto found = entries.find(opName);
  return found == entries.end() ? nullptr : &found->second;
}

Registry::Entry &Registry::add(StringRef opName, Lowering lower) {
  assert(!find(opName) && "an op has two lowerings");
  return entries[opName] = {std::move(lower), {}};
}

} // namespace lapidary
