// LLVM's object writers hold a section in memory, and this one may be most of
// the memory that there is. So the object is written by hand: a prologue of
// fixed size, the names, and then the weights as a stream.

#include "compiler/package/WeightsObject.h"

#include "llvm/MC/StringTableBuilder.h"
#include "llvm/Object/ELFTypes.h"

using namespace lapidary;
using namespace llvm;
using namespace llvm::ELF;
using Elf = object::ELF64LE;

static constexpr uint64_t weightAlignment = 64;

/// Linkers place a large section apart from the code, so that no size of
/// weights puts a program's own data out of the reach of its 32-bit offsets.
static constexpr StringLiteral weightsName = ".lrodata";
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

static Elf::Ehdr makeHeader() {
  Elf::Ehdr header{};
  llvm::copy(StringRef(ElfMagic), header.e_ident);
  header.e_ident[EI_CLASS] = ELFCLASS64;
  header.e_ident[EI_DATA] = ELFDATA2LSB;
  header.e_ident[EI_VERSION] = EV_CURRENT;
  header.e_type = ET_REL;
  header.e_machine = EM_X86_64;
  header.e_version = EV_CURRENT;
  header.e_ehsize = sizeof(Elf::Ehdr);
  header.e_shoff = offsetof(Prologue, sections);
  header.e_shentsize = sizeof(Elf::Shdr);
  header.e_shnum = SectionCount;
  header.e_shstrndx = Names;
  return header;
}

static Prologue makePrologue(const StringTableBuilder &names,
                             StringRef symbolName, uint64_t weightsOffset,
                             uint64_t weightBytes) {
  Prologue prologue{makeHeader()};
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
  define(Weights, weightsName, SHT_PROGBITS, weightsOffset, weightBytes,
         weightAlignment)
      .sh_flags = SHF_ALLOC | SHF_X86_64_LARGE;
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

void lapidary::writeWeightsObject(raw_ostream &os, StringRef symbol,
                                  std::vector<Weight> weights,
                                  int64_t totalBytes) {
  StringTableBuilder names(StringTableBuilder::ELF);
  for (StringRef name : {weightsName, stackNoteName, symbolsName, namesName})
    names.add(name);
  names.add(symbol);
  names.finalize();

  uint64_t start = alignTo(sizeof(Prologue) + names.getSize(), weightAlignment);
  Prologue prologue = makePrologue(names, symbol, start, totalBytes);
  os.write(reinterpret_cast<const char *>(&prologue), sizeof prologue);
  names.write(os);

  auto padTo = [&](int64_t offset) {
    assert(start + offset >= os.tell() && "weights overlap");
    os.write_zeros(start + offset - os.tell());
  };
  for (Weight &weight : weights) {
    mlir::AsmResourceBlob bytes = std::move(weight.bytes);
    padTo(weight.offset);
    os.write(bytes.getData().data(), bytes.getData().size());
  }
  padTo(totalBytes);
}
