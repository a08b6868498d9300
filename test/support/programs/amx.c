// Preloaded, this gives a CPU that lacks AMX the instructions that Lapidary
// uses, as Intel's manual defines them: each traps, and the handler of SIGILL
// does its work. It aborts where the real one would fault, and if a thread
// keeps its registers. `ud2` stands for `cpuid`, which cannot be made to trap,
// and reports AMX. With AMX_REFUSED set, so is the permission to use it.

#define _GNU_SOURCE

#include <cpuid.h>
#include <dlfcn.h>
#include <errno.h>
#include <math.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <ucontext.h>

enum { Tiles = 8, MostRows = 16, MostBytes = 64 };

/// The implied prefixes of VEX.
enum { NoPrefix, Prefix66, PrefixF3, PrefixF2 };

typedef struct {
  int rows, bytes;
  uint8_t data[MostRows][MostBytes];
} Tile;

typedef struct {
  int prefix, opcode, reg, rm, vvvv;
  bool hasMemory, hasSib;
  /// The base with the displacement, and the scaled index.
  uint8_t *address;
  int64_t stride;
  const uint8_t *end;
} Instruction;

static _Thread_local Tile tiles[Tiles];
static _Thread_local bool isConfigured;
static bool isRefused;
static const char *countsPath;
static atomic_bool isPermitted;
static atomic_long holders, byteProducts, floatProducts;

static void require(bool holds, const char *rule) {
  if (holds)
    return;
  fprintf(stderr, "amx: %s\n", rule);
  abort();
}

static int64_t readRegister(const greg_t *registers, int number) {
  static const int places[] = {
      REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
      REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
  return registers[places[number]];
}

static Instruction decode(const uint8_t *code, const greg_t *registers) {
  require(code[0] == 0xc4 && (code[1] & 0x1f) == 2 && !(code[2] & 0x84),
          "an illegal instruction is no VEX.128.0F38.W0");
  int r = ~code[1] >> 4 & 8, x = ~code[1] >> 3 & 8, b = ~code[1] >> 2 & 8;
  int mod = code[4] >> 6, base = code[4] & 7;
  Instruction in = {.prefix = code[2] & 3,
                    .opcode = code[3],
                    .reg = r | (code[4] >> 3 & 7),
                    .rm = b | base,
                    .vvvv = ~code[2] >> 3 & 15,
                    .hasMemory = mod != 3,
                    .hasSib = mod != 3 && base == 4,
                    .end = code + 5};
  if (!in.hasMemory)
    return in;
  if (in.hasSib) {
    int sib = *in.end++, index = x | (sib >> 3 & 7);
    base = sib & 7;
    in.stride = index == 4 ? 0 : readRegister(registers, index) << (sib >> 6);
  }
  require(mod != 0 || base != 5, "an address has no base register");
  int32_t displacement = mod == 1 ? (int8_t)*in.end : 0;
  if (mod == 2)
    memcpy(&displacement, in.end, 4);
  in.end += mod == 2 ? 4 : mod;
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  in.address = (uint8_t *)readRegister(registers, b | base) + displacement;
  return in;
}

static void configure(const uint8_t *bytes) {
  require(!isConfigured, "a kernel has kept the tile registers");
  require(bytes[0] == 1, "the palette is not 1");
  for (int i = 1; i < 64; ++i)
    require(!bytes[i] || (i >= 16 && i < 32) || (i >= 48 && i < 56),
            "the first row or a reserved byte is not 0");
  for (int i = 0; i < Tiles; ++i) {
    tiles[i] = (Tile){.rows = bytes[48 + i],
                      .bytes = bytes[16 + 2 * i] | bytes[17 + 2 * i] << 8};
    require(tiles[i].rows <= MostRows && tiles[i].bytes <= MostBytes &&
                !tiles[i].rows == !tiles[i].bytes,
            "a tile has no valid shape");
  }
  isConfigured = true;
  ++holders;
}

static Tile *getTile(int number) {
  require(isPermitted, "the system has not permitted the tile registers");
  require(isConfigured && number < Tiles && tiles[number].rows > 0 &&
              tiles[number].bytes % 4 == 0,
          "a tile is not configured");
  return &tiles[number];
}

static float flush(float value) {
  return fpclassify(value) == FP_SUBNORMAL ? copysignf(0, value) : value;
}

static float readBrainFloat(const uint8_t *bytes) {
  uint32_t bits = (uint32_t)bytes[0] << 16 | (uint32_t)bytes[1] << 24;
  float value;
  memcpy(&value, &bits, 4);
  return flush(value);
}

/// TDPBUSD, for one sum.
static void addBytes(uint8_t *place, const uint8_t *row, const Tile *rhs,
                     int column) {
  uint32_t sum;
  memcpy(&sum, place, 4);
  for (int k = 0; k < 4 * rhs->rows; ++k)
    sum += row[k] * (int8_t)rhs->data[k / 4][column + k % 4];
  memcpy(place, &sum, 4);
}

/// TDPBF16PS, likewise.
static void addFloats(uint8_t *place, const uint8_t *row, const Tile *rhs,
                      int column) {
  float halves[2] = {0, 0}, sum;
  for (int k = 0; k < 4 * rhs->rows; k += 2) {
    float *half = &halves[k % 4 / 2];
    *half =
        flush(fmaf(readBrainFloat(&row[k]),
                   readBrainFloat(&rhs->data[k / 4][column + k % 4]), *half));
  }
  memcpy(&sum, place, 4);
  sum = flush(flush(sum) + flush(halves[0] + halves[1]));
  memcpy(place, &sum, 4);
}

static void multiply(Instruction in, bool hasFloats) {
  require(!in.hasMemory && in.reg != in.rm && in.reg != in.vvvv &&
              in.rm != in.vvvv,
          "a product does not take three tiles");
  Tile *sums = getTile(in.reg), *lhs = getTile(in.rm), *rhs = getTile(in.vvvv);
  require(sums->rows == lhs->rows && sums->bytes == rhs->bytes &&
              lhs->bytes == 4 * rhs->rows,
          "the shapes of a product do not agree");
  for (int row = 0; row < sums->rows; ++row)
    for (int column = 0; column < sums->bytes; column += 4)
      (hasFloats ? addFloats : addBytes)(&sums->data[row][column],
                                         lhs->data[row], rhs, column);
  ++*(hasFloats ? &floatProducts : &byteProducts);
}

static void move(Instruction in, bool stores) {
  require(in.hasSib && !in.vvvv, "a tile's address has no stride");
  Tile *tile = getTile(in.reg);
  for (int row = 0; row < tile->rows; ++row) {
    uint8_t *memory = in.address + row * in.stride;
    memcpy(stores ? memory : tile->data[row], stores ? tile->data[row] : memory,
           tile->bytes);
  }
}

static void execute(Instruction in) {
  if (in.opcode == 0x49 && in.prefix == NoPrefix && in.hasMemory) {
    configure(in.address + in.stride);
  } else if (in.opcode == 0x49 && in.prefix == NoPrefix) {
    holders -= isConfigured;
    isConfigured = false;
  } else if (in.opcode == 0x49 && in.prefix == PrefixF2) {
    memset(getTile(in.reg)->data, 0, sizeof tiles->data);
  } else if (in.opcode == 0x4b && in.prefix >= PrefixF3) {
    move(in, /*stores=*/in.prefix == PrefixF3);
  } else {
    bool hasFloats = in.opcode == 0x5c && in.prefix == PrefixF3;
    require(hasFloats || (in.opcode == 0x5e && in.prefix == Prefix66),
            "an instruction is not emulated");
    multiply(in, hasFloats);
  }
}

static void identify(greg_t *registers) {
  uint32_t leaf = registers[REG_RAX], subleaf = registers[REG_RCX], a, b, c, d;
  __cpuid_count(leaf, subleaf, a, b, c, d);
  // AMX-BF16, AMX-TILE and AMX-INT8.
  if (leaf == 7 && subleaf == 0)
    d |= 1 << 22 | 1 << 24 | 1 << 25;
  registers[REG_RAX] = a, registers[REG_RBX] = b;
  registers[REG_RCX] = c, registers[REG_RDX] = d;
}

static void handle(int signal, siginfo_t *info, void *context) {
  greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
  const uint8_t *code = info->si_addr;
  if (code[0] == 0x0f && code[1] == 0x0b) {
    identify(registers);
    registers[REG_RIP] += 2;
    return;
  }
  Instruction in = decode(code, registers);
  execute(in);
  registers[REG_RIP] = (greg_t)in.end;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
long syscall(long number, ...) {
  long a[6];
  va_list list;
  va_start(list, number);
  for (int i = 0; i < 6; ++i)
    a[i] = va_arg(list, long);
  va_end(list);
  // ARCH_REQ_XCOMP_PERM, for XFEATURE_XTILEDATA.
  if (number != SYS_arch_prctl || a[0] != 0x1023 || a[1] != 18) {
    long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
    return real(number, a[0], a[1], a[2], a[3], a[4], a[5]);
  }
  isPermitted = !isRefused;
  errno = EPERM;
  return isPermitted ? 0 : -1;
}

/// The runtime's threads block every signal, which would make a trap fatal.
int sigfillset(sigset_t *set) {
  int (*real)(sigset_t *) = dlsym(RTLD_NEXT, "sigfillset");
  return real(set) || sigdelset(set, SIGILL);
}

__attribute__((constructor)) static void start(void) {
  // NOLINTBEGIN(concurrency-mt-unsafe): there is one thread yet.
  isRefused = getenv("AMX_REFUSED");
  countsPath = getenv("AMX_COUNTS");
  // NOLINTEND(concurrency-mt-unsafe)
  struct sigaction action = {.sa_sigaction = handle, .sa_flags = SA_SIGINFO};
  sigaction(SIGILL, &action, NULL);
}

/// The file that AMX_COUNTS names gets the numbers of both kinds of product.
__attribute__((destructor)) static void finish(void) {
  require(holders == 0, "a kernel has kept the tile registers");
  FILE *file = countsPath ? fopen(countsPath, "w") : NULL;
  if (!file)
    return;
  fprintf(file, "%ld %ld\n", (long)byteProducts, (long)floatProducts);
  fclose(file);
}
