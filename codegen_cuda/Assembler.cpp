#include "codegen_cuda/Ptx.h"
#include "support/ScratchDirectory.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Program.h"

namespace lapidary::cuda {

using namespace llvm;

/// Weak, since the released compiler has none.
[[gnu::weak]] StringRef getAssemblerOfBuild() { return LAPIDARY_PTXAS; }

static Expected<std::string> findAssembler(StringRef given) {
  if (given.empty() && sys::fs::can_execute(getAssemblerOfBuild()))
    return getAssemblerOfBuild().str();
  ErrorOr<std::string> found =
      sys::findProgramByName(given.empty() ? "ptxas" : given);
  if (!found || !sys::fs::can_execute(*found))
    return createStringError(
        "--gpu needs ptxas from the CUDA toolkit, and '" +
        (given.empty() ? "ptxas" : given) +
        "' is no program; name it with --ptxas, or leave out --gpu");
  return *found;
}

static Expected<std::string> readFile(StringRef path) {
  ErrorOr<std::unique_ptr<MemoryBuffer>> buffer = MemoryBuffer::getFile(path);
  if (!buffer)
    return createFileError(path, buffer.getError());
  return (*buffer)->getBuffer().str();
}

Expected<std::string> assemble(StringRef ptx, const Twine &gpu,
                               StringRef ptxas) {
  Expected<std::string> program = findAssembler(ptxas);
  if (!program)
    return program.takeError();
  Expected<ScratchDirectory> scratch = ScratchDirectory::create();
  if (!scratch)
    return scratch.takeError();
  Expected<std::string> source = scratch->write({ptx, "kernels.ptx"});
  if (!source)
    return source.takeError();
  std::string cubin = scratch->reserve("kernels.cubin");
  std::string log = scratch->reserve("log");

  std::string name = gpu.str();
  int status = sys::ExecuteAndWait(
      *program, {*program, "--gpu-name", name, *source, "-o", cubin},
      std::nullopt, {"", StringRef(log), StringRef(log)});
  if (status == 0)
    return readFile(cubin);
  Expected<std::string> output = readFile(log);
  if (!output)
    return output.takeError();
  return createStringError(
      *program + " cannot assemble for " + name + " (exit status " +
      Twine(status) +
      "); name a newer one with --ptxas, or leave that GPU to the PTX\n" +
      StringRef(*output).trim());
}

Error checkAssembler(int architecture, target::VariantAttr baseline,
                     StringRef ptxas) {
  LLVMContext context;
  Module empty("empty", context);
  Expected<std::string> ptx = emitPtx(empty, baseline);
  if (!ptx)
    return ptx.takeError();
  return assemble(*ptx, "sm_" + Twine(architecture), ptxas).takeError();
}

} // namespace lapidary::cuda
