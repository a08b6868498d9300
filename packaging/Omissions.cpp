// What the released compiler leaves out. Each definition here keeps the linker
// from taking another, with all that it would need.

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/WindowsManifest/WindowsManifestMerger.h"

// LLD initializes every target of LLVM, for link-time optimization. Those that
// Release.cmake names override these.
#define OMIT(target, part)                                                     \
  extern "C" [[gnu::weak]] void LLVMInitialize##target##part() {}
#define LLVM_TARGET(target)                                                    \
  OMIT(target, Target) OMIT(target, TargetInfo) OMIT(target, TargetMC)
#include "llvm/Config/Targets.def"
#define LLVM_ASM_PARSER(target) OMIT(target, AsmParser)
#include "llvm/Config/AsmParsers.def"
#define LLVM_ASM_PRINTER(target) OMIT(target, AsmPrinter)
#include "llvm/Config/AsmPrinters.def"

// Our DLLs have no manifests, and to merge them takes libxml2 and ICU.
namespace llvm::windows_manifest {
bool isAvailable() { return false; }

class WindowsManifestMerger::WindowsManifestMergerImpl {};
WindowsManifestMerger::WindowsManifestMerger() = default;
WindowsManifestMerger::~WindowsManifestMerger() = default;
Error WindowsManifestMerger::merge(MemoryBufferRef) {
  return createStringError("this linker does not merge manifests");
}
std::unique_ptr<MemoryBuffer> WindowsManifestMerger::getMergedManifest() {
  return nullptr;
}
} // namespace llvm::windows_manifest

// On another machine, anyone might have put a program at the build's path.
namespace lapidary::cuda {
llvm::StringRef getAssemblerOfBuild() { return ""; }
} // namespace lapidary::cuda
