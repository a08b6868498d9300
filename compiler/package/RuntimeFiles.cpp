#include "compiler/package/RuntimeFiles.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Object/Archive.h"
#include "llvm/Object/ObjectFile.h"

using namespace lapidary;
using namespace llvm;

// NOLINTBEGIN(bugprone-string-literal-with-embedded-nul)
// LLVM reads the headers of an object in place, so it must be aligned.
alignas(8) static const unsigned char armLinuxRuntime[] = {
#embed "aarch64-linux-runtime.a"
};
static const unsigned char armLinuxSystem[] = {
#embed "aarch64-linux-system.a"
};
alignas(8) static const unsigned char x86LinuxRuntime[] = {
#embed "x86_64-linux-runtime.a"
};
static const unsigned char x86LinuxSystem[] = {
#embed "x86_64-linux-system.a"
};
alignas(8) static const unsigned char x86WindowsRuntime[] = {
#embed "x86_64-windows-runtime.a"
};
static const unsigned char x86WindowsSystem[] = {
#embed "x86_64-windows-system.a"
};
static const unsigned char apiHeader[] = {
#embed "include/lapidary.h"
};
// NOLINTEND(bugprone-string-literal-with-embedded-nul)

namespace {
/// The two archives that runtime/CMakeLists.txt makes for a platform.
struct Platform {
  Triple::ArchType arch;
  Triple::OSType os;
  ArrayRef<unsigned char> runtime, system;
};
} // namespace

static constexpr Platform platforms[] = {
    {Triple::aarch64, Triple::Linux, armLinuxRuntime, armLinuxSystem},
    {Triple::x86_64, Triple::Linux, x86LinuxRuntime, x86LinuxSystem},
    {Triple::x86_64, Triple::Win32, x86WindowsRuntime, x86WindowsSystem}};

static const Platform &getPlatform(const Triple &triple) {
  const Platform *found = find_if(platforms, [&](const Platform &platform) {
    return platform.arch == triple.getArch() && platform.os == triple.getOS();
  });
  assert(found != std::end(platforms) && "no runtime is built for the triple");
  return *found;
}

static std::unique_ptr<object::Archive>
openArchive(ArrayRef<unsigned char> bytes) {
  return cantFail(object::Archive::create({toStringRef(bytes), "runtime"}));
}

static bool isPublicFunction(StringRef name) {
  return name.starts_with("lapidary_") &&
         toStringRef(ArrayRef(apiHeader)).contains((name + "(").str());
}

MemoryBufferRef runtime::header() {
  return {toStringRef(ArrayRef(apiHeader)), "lapidary.h"};
}

std::string runtime::symbol(StringRef name) {
  return (LAPIDARY_RUNTIME_PREFIX + name).str();
}

std::vector<StringRef> runtime::publicFunctions() {
  std::vector<StringRef> names;
  // Every platform has the same ones.
  std::unique_ptr<object::Archive> archive = openArchive(platforms[0].runtime);
  for (const object::Archive::Symbol &symbol : archive->symbols())
    if (isPublicFunction(symbol.getName()))
      names.push_back(symbol.getName());
  return names;
}

static void appendUndefined(MemoryBufferRef file,
                            std::vector<StringRef> &names) {
  auto object = cantFail(object::ObjectFile::createObjectFile(file));
  for (const object::SymbolRef &symbol : object->symbols())
    if (cantFail(symbol.getFlags()) & object::SymbolRef::SF_Undefined)
      names.push_back(cantFail(symbol.getName()));
}

/// Takes members from the runtime's archive as a linker would.
std::vector<MemoryBufferRef>
runtime::objectsFor(ArrayRef<MemoryBufferRef> objects, const Triple &triple) {
  StringMap<MemoryBufferRef> homes;
  std::unique_ptr<object::Archive> archive =
      openArchive(getPlatform(triple).runtime);
  for (const object::Archive::Symbol &symbol : archive->symbols())
    homes[symbol.getName()] =
        cantFail(cantFail(symbol.getMember()).getMemoryBufferRef());

  std::vector<StringRef> wanted = publicFunctions();
  for (MemoryBufferRef object : objects)
    appendUndefined(object, wanted);
  std::vector<MemoryBufferRef> taken;
  for (size_t i = 0; i < wanted.size(); ++i) {
    auto home = homes.find(wanted[i]);
    if (home != homes.end() && !is_contained(taken, home->second))
      appendUndefined(taken.emplace_back(home->second), wanted);
  }
  return taken;
}

std::vector<MemoryBufferRef> runtime::systemFiles(const Triple &triple) {
  std::unique_ptr<object::Archive> archive =
      openArchive(getPlatform(triple).system);
  std::vector<MemoryBufferRef> files;
  Error error = Error::success();
  for (const object::Archive::Child &child : archive->children(error))
    files.push_back(cantFail(child.getMemoryBufferRef()));
  cantFail(std::move(error));
  return files;
}
