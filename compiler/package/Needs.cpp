#include "compiler/package/Needs.h"
#include "codegen_cuda/Gpu.h"
#include "codegen_x86/Cpu.h"

#include <set>

using namespace lapidary;

static void addCuda(const CompileOptions &options, const llvm::Triple &triple,
                    const Signature &signature, Needs &needs) {
  bool isLinux = triple.isOSLinux();
  needs.cpu = "x86-64";
  needs.cuda = "11.8";
  needs.gpu = "sm_" + std::to_string(cuda::baselineArchitecture);
  needs.libraries.push_back({{isLinux ? "libcuda.so.1" : "nvcuda.dll"}});
  if (signature.cublasSteps > 0)
    needs.libraries.push_back(
        {{isLinux ? "libcublasLt.so.13" : "cublasLt64_13.dll",
          isLinux ? "libcublasLt.so.12" : "cublasLt64_12.dll"},
         options.cuda->cublas == CublasUse::Required});
}

Needs lapidary::listNeeds(const CompileOptions &options,
                          const Signature &signature) {
  llvm::Triple triple = getTriple(options.system);
  Needs needs;
  auto require = [&](std::initializer_list<const char *> names) {
    for (const char *name : names)
      needs.libraries.push_back({{name}});
  };
  if (triple.isOSLinux()) {
    needs.system = "glibc 2.28";
    require({"libc.so.6", "libm.so.6", "libpthread.so.0", "libdl.so.2"});
    // For thread-local variables, which AArch64 finds with no call by name.
    if (triple.isX86())
      require({"ld-linux-x86-64.so.2"});
  } else {
    needs.system = "Windows 10";
    require({"kernel32.dll", "ucrtbase.dll"});
  }
  if (options.cuda)
    addCuda(options, triple, signature, needs);
  else
    needs.cpu = x86::Cpu::getLevelName(signature.cpuLevel);
  if (options.externalWeights)
    needs.files.push_back(getWeightsName(options.name));
  std::set<std::string> symbols;
  for (const auto &[op, symbol] : options.model.externOps)
    symbols.insert(symbol);
  needs.symbols.assign(symbols.begin(), symbols.end());
  return needs;
}
