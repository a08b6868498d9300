// LLVM's object writers hold a section in memory, so the objects are written by
// hand: a prologue with the tables and the names, and then the weights.

#include "compiler/package/Weights.h"
#include "runtime/weights_file.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/MC/StringTableBuilder.h"
#include "llvm/Object/COFF.h"
#include "llvm/Object/ELFTypes.h"
#include "llvm/Support/xxhash.h"

using namespace lapidary;
using namespace llvm;
using namespace llvm::ELF;
using Elf = object::ELF64LE;

static constexpr uint64_t weightAlignment = 64;

/// Large weights must not come between a program's code and what that reaches
/// by 32-bit offsets, and only a writable section is sure to follow it. On
/// x86-64, LLD has large read-only sections first, and code that is no PIE must
/// lie within 2 GiB of zero. On AArch64, GNU ld has them between the code and
/// its unwind tables.
static bool isWritable(uint64_t weightBytes) { return weightBytes > 1 << 30; }
static StringRef getSectionName(uint64_t weightBytes) {
  return isWritable(weightBytes) ? ".ldata" : ".lrodata";
}

/// Without this section, a linker makes the program's stack executable.
static constexpr StringLiteral stackNoteName = ".note.GNU-stack";
static constexpr StringLiteral symbolsName = ".symtab";
static constexpr StringLiteral namesName = ".strtab";

namespace {

enum Section : uint8_t {
  Null,
  Weights,
  StackNote,
  Symbols,
  Names,
  SectionCount
};

struct Prologue {
  Elf::Ehdr header;
  Elf::Shdr sections[SectionCount];
  /// The first is ELF's null symbol.
  Elf::Sym symbols[2];
};

} // namespace

static Elf::Ehdr makeHeader(const Triple &triple) {
  Elf::Ehdr header{};
  llvm::copy(StringRef(ElfMagic), header.e_ident);
  header.e_ident[EI_CLASS] = ELFCLASS64;
  header.e_ident[EI_DATA] = ELFDATA2LSB;
  header.e_ident[EI_VERSION] = EV_CURRENT;
  header.e_type = ET_REL;
  header.e_machine = convertTripleArchTypeToEMachine(triple.getArch());
  header.e_version = EV_CURRENT;
  header.e_ehsize = sizeof(Elf::Ehdr);
  header.e_shoff = offsetof(Prologue, sections);
  header.e_shentsize = sizeof(Elf::Shdr);
  header.e_shnum = SectionCount;
  header.e_shstrndx = Names;
  return header;
}

static Prologue makePrologue(const Triple &triple,
                             const StringTableBuilder &names,
                             StringRef symbolName, uint64_t weightsOffset,
                             uint64_t weightBytes) {
  Prologue prologue{makeHeader(triple)};
  auto define = [&](Section index, StringRef name, unsigned type,
                    uint64_t offset, uint64_t size,
                    uint64_t alignment) -> Elf::Shdr & {
    Elf::Shdr &section = prologue.sections[index];
    section.sh_name = names.getOffset(name);
    section.sh_type = type;
    section.sh_offset = offset;
    section.sh_size = size;
    section.sh_addralign = alignment;
    return section;
  };
  define(Weights, getSectionName(weightBytes), SHT_PROGBITS, weightsOffset,
         weightBytes, weightAlignment)
      .sh_flags = SHF_ALLOC | (triple.isX86() ? SHF_X86_64_LARGE : 0) |
                  (isWritable(weightBytes) ? SHF_WRITE : 0);
  define(StackNote, stackNoteName, SHT_PROGBITS, sizeof(Prologue), 0, 1);
  define(Names, namesName, SHT_STRTAB, sizeof(Prologue), names.getSize(), 1);
  Elf::Shdr &symbols =
      define(Symbols, symbolsName, SHT_SYMTAB, offsetof(Prologue, symbols),
             sizeof(Prologue::symbols), alignof(Elf::Sym));
  symbols.sh_entsize = sizeof(Elf::Sym);
  symbols.sh_link = Names;
  symbols.sh_info = 1; // The first symbol that is not local.

  Elf::Sym &symbol = prologue.symbols[1];
  symbol.st_name = names.getOffset(symbolName);
  symbol.setBindingAndType(STB_GLOBAL, STT_OBJECT);
  symbol.setVisibility(STV_HIDDEN);
  symbol.st_shndx = Weights;
  symbol.st_size = weightBytes;
  return prologue;
}

template <typename Record> static StringRef bytesOf(const Record &record) {
  return {reinterpret_cast<const char *>(&record), sizeof record};
}

static void writeElfPrologue(raw_ostream &os, const Triple &triple,
                             StringRef symbol, int64_t totalBytes) {
  StringTableBuilder names(StringTableBuilder::ELF);
  for (StringRef name : {stackNoteName, symbolsName, namesName})
    names.add(name);
  names.add(getSectionName(totalBytes));
  names.add(symbol);
  names.finalize();

  uint64_t start = alignTo(sizeof(Prologue) + names.getSize(), weightAlignment);
  os << bytesOf(makePrologue(triple, names, symbol, start, totalBytes));
  names.write(os);
}

static void writeCoffPrologue(raw_ostream &os, StringRef name,
                              int64_t totalBytes) {
  StringTableBuilder names(StringTableBuilder::WinCOFF);
  object::coff_file_header header{};
  object::coff_section section{};
  object::coff_symbol16 symbol{};
  symbol.Name.Offset.Offset = names.add(name);
  names.finalizeInOrder();

  header.Machine = COFF::IMAGE_FILE_MACHINE_AMD64;
  header.NumberOfSections = 1;
  header.NumberOfSymbols = 1;
  header.PointerToSymbolTable = sizeof header + sizeof section;
  llvm::copy(StringRef(".rdata"), section.Name);
  section.SizeOfRawData = totalBytes;
  section.PointerToRawData =
      alignTo(header.PointerToSymbolTable + sizeof symbol + names.getSize(),
              weightAlignment);
  section.Characteristics = COFF::IMAGE_SCN_CNT_INITIALIZED_DATA |
                            COFF::IMAGE_SCN_MEM_READ |
                            COFF::IMAGE_SCN_ALIGN_64BYTES;
  symbol.SectionNumber = 1;
  symbol.StorageClass = COFF::IMAGE_SYM_CLASS_EXTERNAL;
  os << bytesOf(header) << bytesOf(section) << bytesOf(symbol);
  names.write(os);
}

/// Writes the weights from the next aligned place on, and shows each to `see`.
static void streamWeights(raw_ostream &os, CompiledModel &model,
                          int64_t totalBytes,
                          function_ref<void(int64_t, StringRef)> see = {}) {
  uint64_t start = alignTo(os.tell(), weightAlignment);
  auto padTo = [&](int64_t offset) {
    assert(start + offset >= os.tell() && "weights overlap");
    os.write_zeros(start + offset - os.tell());
  };
  for (Weight &weight : std::exchange(model.weights, {})) {
    mlir::AsmResourceBlob blob = std::move(weight.bytes);
    StringRef bytes(blob.getData().data(), blob.getData().size());
    padTo(weight.offset);
    os << bytes;
    if (see)
      see(weight.offset, bytes);
  }
  padTo(totalBytes);
}

void lapidary::writeWeightsObject(raw_ostream &os, StringRef symbol,
                                  CompiledModel &model) {
  int64_t bytes = model.signature.weightBytes;
  if (model.signature.triple.isOSBinFormatELF()) {
    writeElfPrologue(os, model.signature.triple, symbol, bytes);
  } else {
    assert(model.signature.triple.isX86() &&
           "Windows has a runtime only for x86-64");
    // A linker may drop an empty section, and its symbol with it.
    bytes = std::max<int64_t>(bytes, 1);
    writeCoffPrologue(os, symbol, bytes);
  }
  streamWeights(os, model, bytes);
}

WeightsDigest lapidary::writeWeightsFile(raw_pwrite_stream &os,
                                         CompiledModel &model) {
  lapidary_weights_header header{LAPIDARY_WEIGHTS_MAGIC, WeightsFileVersion,
                                 model.signature.weightBytes};
  static_assert(sizeof header == weightAlignment);
  os << bytesOf(header);
  std::string hashes;
  streamWeights(os, model, header.bytes, [&](int64_t offset, StringRef bytes) {
    hashes += bytesOf(offset);
    hashes += bytesOf(xxh3_128bits(arrayRefFromStringRef(bytes)));
  });
  XXH128_hash_t digest = xxh3_128bits(arrayRefFromStringRef(hashes));
  header.digest[0] = digest.low64;
  header.digest[1] = digest.high64;
  os.pwrite(reinterpret_cast<const char *>(&header), sizeof header, 0);
  return {digest.low64, digest.high64};
}
