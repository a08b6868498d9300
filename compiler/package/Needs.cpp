#include "compiler/package/Needs.h"

#include <set>

using namespace lapidary;

Needs lapidary::listNeeds(const CompileOptions &options,
                          const Signature &signature) {
  const llvm::Triple &triple = signature.triple;
  Needs needs{signature.requirements};
  auto require = [&](std::initializer_list<const char *> names) {
    for (const char *name : names)
      needs.libraries.push_back({{name}});
  };
  if (triple.isOSLinux()) {
    needs.system = "glibc 2.28";
    require({"libc.so.6", "libpthread.so.0", "libdl.so.2"});
    // For thread-local variables, which AArch64 finds with no call by name.
    if (triple.isX86())
      require({"ld-linux-x86-64.so.2"});
  } else {
    needs.system = "Windows 10";
    require({"kernel32.dll", "ucrtbase.dll"});
  }
  if (needs.device)
    llvm::append_range(needs.libraries, needs.device->libraries);
  if (options.externalWeights)
    needs.files.push_back(getWeightsName(options.name));
  std::set<std::string> symbols;
  for (const auto &[op, symbol] : options.model.externOps)
    symbols.insert(symbol);
  needs.symbols.assign(symbols.begin(), symbols.end());
  return needs;
}
