#include "compiler/package/Linker.h"
#include "compiler/package/RuntimeFiles.h"

#include "lld/Common/Driver.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Object/ArchiveWriter.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"

LLD_HAS_DRIVER(coff)
LLD_HAS_DRIVER(elf)

using namespace lapidary;
using namespace llvm;

Expected<Paths> lapidary::writeStaticLibrary(const LinkJob &job) {
  std::vector<NewArchiveMember> members;
  for (const std::string &object : job.objects) {
    Expected<NewArchiveMember> member =
        NewArchiveMember::getFile(object, /*Deterministic=*/true);
    if (!member)
      return createFileError(object, member.takeError());
    member->MemberName = sys::path::filename(object);
    members.push_back(std::move(*member));
  }
  bool isElf = job.triple.isOSBinFormatELF();
  // A write that fails is the stream's to report, and the objects are our own.
  Expected<std::string> library = job.scratch.write(
      formatv(isElf ? "lib{0}.a" : "{0}.lib", job.name), [&](raw_ostream &os) {
        cantFail(writeArchiveToStream(
            os, members, SymtabWritingMode::NormalSymtab,
            isElf ? object::Archive::K_GNU : object::Archive::K_COFF,
            /*Deterministic=*/true, /*Thin=*/false));
      });
  if (!library)
    return library.takeError();
  return Paths{*library};
}

/// A file in the scratch directory, and the option that is to precede its path.
using FileArgument = std::pair<StringRef, std::string>;

/// Links the objects and the system's files.
static Error runLinker(const LinkJob &job, std::vector<std::string> arguments,
                       std::vector<FileArgument> files) {
  for (const std::string &object : job.objects)
    files.emplace_back("", object);
  for (MemoryBufferRef file : runtime::systemFiles(job.triple))
    if (Error error =
            job.scratch.write(file).moveInto(files.emplace_back().second))
      return error;

  // LLD writes through LLVM's temporary files, which fail under a folder with a
  // `%`. So it is given the directory by a descriptor, and not by its name.
  Expected<sys::fs::file_t> folder =
      sys::fs::openNativeFileForRead(job.scratch.getPath());
  if (!folder)
    return createFileError(job.scratch.getPath(), folder.takeError());
  auto closeFolder =
      make_scope_exit([&] { std::ignore = sys::fs::closeFile(*folder); });
  for (const auto &[option, path] : files)
    arguments.push_back(formatv("{0}/proc/self/fd/{1}/{2}", option, *folder,
                                sys::path::filename(path)));

  std::string messages;
  raw_string_ostream os(messages);
  auto argv = map_to_vector(
      arguments, [](const std::string &argument) { return argument.c_str(); });
  lld::Result result = lld::lldMain(
      argv, os, os,
      {{lld::Gnu, &lld::elf::link}, {lld::WinLink, &lld::coff::link}});
  if (result.retCode == 0)
    return Error::success();
  return createStringError("cannot link the shared library: " +
                           StringRef(messages).rtrim());
}

static Expected<Paths> linkElf(const LinkJob &job) {
  Expected<std::string> exports =
      job.scratch.write("exports.map", [&](raw_ostream &os) {
        os << "{ global: " << job.name << "_*; lapidary_*; local: *; };\n";
      });
  if (!exports)
    return exports.takeError();

  std::string fileName = formatv("lib{0}.so", job.name);
  std::string library = job.scratch.reserve(fileName);
  // Threads only slow down a link this small.
  std::vector<std::string> arguments = {"ld.lld",
                                        "--shared",
                                        "--soname=" + fileName,
                                        job.hasImports ? "-zundefs" : "-zdefs",
                                        "--as-needed",
                                        "--eh-frame-hdr",
                                        "-znoexecstack",
                                        "-znow",
                                        "--threads=1"};
  // As a toolchain's driver would ask: a kernel may have pages of 64 KiB, and a
  // Cortex-A53 may miscompute an address whose ADRP is at the end of a page.
  if (job.triple.isAArch64())
    append_values(arguments, "-zmax-page-size=65536",
                  "--fix-cortex-a53-843419");
  if (Error error =
          runLinker(job, std::move(arguments),
                    {{"--output=", library}, {"--version-script=", *exports}}))
    return error;
  return Paths{library};
}

static Expected<Paths> linkDll(const LinkJob &job) {
  assert(!job.hasImports && "a DLL must name the file of each import");
  std::string imports = job.scratch.reserve(job.name + ".dll.lib");
  std::string library = job.scratch.reserve(job.name + ".dll");
  std::vector<std::string> arguments = {
      "lld-link",        "-dll",
      "-entry:enterDll", "-nodefaultlib",
      "-lldignoreenv",   "-Brepro",
      "-threads:1",      formatv("-export:{0}_model", job.name)};
  for (StringRef function : runtime::publicFunctions())
    arguments.push_back(("-export:" + function).str());
  if (Error error = runLinker(job, std::move(arguments),
                              {{"-out:", library}, {"-implib:", imports}}))
    return error;
  return Paths{imports, library};
}

Expected<Paths> lapidary::linkSharedLibrary(const LinkJob &job) {
  return job.triple.isOSBinFormatELF() ? linkElf(job) : linkDll(job);
}
