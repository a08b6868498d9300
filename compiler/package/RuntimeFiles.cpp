#include "compiler/package/RuntimeFiles.h"

#include "llvm/ADT/StringExtras.h"

using namespace lapidary;
using llvm::MemoryBufferRef;

// NOLINTBEGIN(bugprone-string-literal-with-embedded-nul)
// LLVM reads the headers of an object in place, so it must be aligned.
alignas(8) static const unsigned char apiObject[] = {
#embed "api.o"
};
alignas(8) static const unsigned char x86Object[] = {
#embed "x86.o"
};
alignas(8) static const unsigned char cudaObject[] = {
#embed "cuda.o"
};
static const unsigned char apiHeader[] = {
#embed "include/lapidary.h"
};
static const unsigned char libc[] = {
#embed "stubs/libc.so.6"
};
static const unsigned char libm[] = {
#embed "stubs/libm.so.6"
};
static const unsigned char libpthread[] = {
#embed "stubs/libpthread.so.0"
};
static const unsigned char libdl[] = {
#embed "stubs/libdl.so.2"
};
static const unsigned char loader[] = {
#embed "stubs/ld-linux-x86-64.so.2"
};
// NOLINTEND(bugprone-string-literal-with-embedded-nul)

static MemoryBufferRef file(llvm::StringRef name,
                            llvm::ArrayRef<unsigned char> bytes) {
  return {llvm::toStringRef(bytes), name};
}

MemoryBufferRef runtime::header() { return file("lapidary.h", apiHeader); }

const runtime::Library &runtime::libraryFor(const CompiledModel &model) {
  static const MemoryBufferRef api = file("lapidary-api.o", apiObject);
  static const Library x86 = {{api, file("lapidary-runtime.o", x86Object)},
                              LAPIDARY_X86_SYMBOL};
  static const Library cuda = {{api, file("lapidary-runtime.o", cudaObject)},
                               LAPIDARY_CUDA_SYMBOL};
  return model.device ? cuda : x86;
}

llvm::ArrayRef<MemoryBufferRef> runtime::systemStubs() {
  static const MemoryBufferRef files[] = {
      file("libm.so.6", libm), file("libpthread.so.0", libpthread),
      file("libdl.so.2", libdl), file("libc.so.6", libc),
      file("ld-linux-x86-64.so.2", loader)};
  return files;
}
