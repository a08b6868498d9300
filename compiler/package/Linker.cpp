#include "compiler/package/Linker.h"
#include "compiler/package/RuntimeFiles.h"

#include "lld/Common/Driver.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Object/ArchiveWriter.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"

LLD_HAS_DRIVER(elf)

using namespace lapidary;
using namespace llvm;

Expected<std::string>
lapidary::writeStaticLibrary(ScratchDirectory &scratch, StringRef name,
                             ArrayRef<std::string> objects) {
  std::vector<NewArchiveMember> members;
  for (const std::string &object : objects) {
    Expected<NewArchiveMember> member =
        NewArchiveMember::getFile(object, /*Deterministic=*/true);
    if (!member)
      return createFileError(object, member.takeError());
    member->MemberName = sys::path::filename(object);
    members.push_back(std::move(*member));
  }
  // A write that fails is the stream's to report, and the objects are our own.
  return scratch.write("lib" + name + ".a", [&](raw_ostream &os) {
    cantFail(writeArchiveToStream(os, members, SymtabWritingMode::NormalSymtab,
                                  object::Archive::K_GNU,
                                  /*Deterministic=*/true, /*Thin=*/false));
  });
}

static Error runLinker(ArrayRef<std::string> arguments) {
  std::string messages;
  raw_string_ostream os(messages);
  auto argv = map_to_vector(
      arguments, [](const std::string &argument) { return argument.c_str(); });
  if (lld::lldMain(argv, os, os, {{lld::Gnu, &lld::elf::link}}).retCode == 0)
    return Error::success();
  return createStringError("cannot link the shared library: " +
                           StringRef(messages).rtrim());
}

Expected<std::string>
lapidary::linkSharedLibrary(ScratchDirectory &scratch, StringRef name,
                            ArrayRef<std::string> objects) {
  Expected<std::string> exports =
      scratch.write("exports.map", [&](raw_ostream &os) {
        os << "{ global: " << name << "_*; lapidary_*; local: *; };\n";
      });
  if (!exports)
    return exports.takeError();

  std::string fileName = formatv("lib{0}.so", name);
  std::string library = scratch.reserve(fileName);
  std::vector<std::string> arguments = {
      "ld.lld", "--shared", "--soname=" + fileName, "--output=" + library,
      "--version-script=" + *exports, "--no-undefined", "--as-needed",
      "--eh-frame-hdr", "-znoexecstack", "-znow",
      // Threads only slow down a link this small.
      "--threads=1"};
  append_range(arguments, objects);
  for (MemoryBufferRef stub : runtime::systemStubs()) {
    Expected<std::string> path = scratch.write(stub);
    if (!path)
      return path.takeError();
    arguments.push_back(std::move(*path));
  }
  if (Error error = runLinker(arguments))
    return error;
  return library;
}
