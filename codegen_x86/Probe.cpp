// The loops are in assembly, so that their speed does not depend on how the
// compiler was built.

#include "codegen_x86/Backend.h"

#include <array>

namespace lapidary::x86 {

/// Enough independent sums to hide the latency of two units.
constexpr int64_t chains = 12, steps = 1 << 20;

#define VECTORS                                                                \
  "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8",      \
      "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15"

/// A function that runs `code` for each chain `\r` in each step. All registers
/// start as 0, since a subnormal number would be slow.
#define CHAINS_IN(registers, start, code, end)                                 \
  [] {                                                                         \
    int64_t left = steps;                                                      \
    asm volatile(start "\n.p2align 6\n1:\n.irp r," registers "\n" code         \
                       "\n.endr\ndec %0\njnz 1b\n" end                         \
                 : "+r"(left)                                                  \
                 :                                                             \
                 : VECTORS, "cc");                                             \
  }
#define FIRST "0,1,2,3,4,5,6,7,8,9,10,11"
#define CHAINS(start, code, end) CHAINS_IN(FIRST, start, code, end)
#define SSE(multiply, add)                                                     \
  CHAINS(".irp r,0,1,2,3,4,5,6,7,8,9,10,11,14\n"                               \
         "pxor %%xmm\\r, %%xmm\\r\n.endr",                                     \
         "movaps %%xmm14, %%xmm15\n" multiply " %%xmm14, %%xmm15\n" add        \
         " %%xmm15, %%xmm\\r",                                                 \
         "")
#define FUSED(instruction, v)                                                  \
  CHAINS("vzeroall", instruction " %%" v "14, %%" v "15, %%" v "\\r",          \
         "vzeroupper")
#define UNFUSED(multiply, v)                                                   \
  CHAINS("vzeroall",                                                           \
         multiply " %%" v "14, %%" v "14, %%" v "15\n"                         \
                  "vpaddd %%" v "15, %%" v "\\r, %%" v "\\r",                  \
         "vzeroupper")
#define BYTES(v)                                                               \
  CHAINS("vzeroall",                                                           \
         "vpmaddubsw %%" v "14, %%" v "14, %%" v "15\n"                        \
         "vpmaddwd %%" v "14, %%" v "15, %%" v "15\n"                          \
         "vpaddd %%" v "15, %%" v "\\r, %%" v "\\r",                           \
         "vzeroupper")

namespace {

/// The extensions that have loops here, in their order.
enum Extension : uint8_t { Vnni = 1, Bf16 };

struct Instructions {
  /// How many products a vector of 128 bits takes.
  int64_t products;
  /// For the levels 2, 3 and 4.
  std::array<void (*)(), 3> loops;
};

class Probe final : public cpu::Probe {
public:
  Probe(int level, int64_t extensions) : level(level), extensions(extensions) {}

  std::string describe() const override {
    constexpr std::array names = {"", " and VNNI", ", VNNI and BF16"};
    return Backend().getLevelName(level) + names[extensions];
  }
  double multiplyAndAdd(Arithmetic arithmetic) const override;
  void readStreams(const char *data, int64_t length) const override;

private:
  int level;
  int64_t extensions;
};

} // namespace

static Instructions getInstructions(Arithmetic arithmetic, int64_t extensions) {
  bool hasVnni = extensions >= Vnni;
  // Its latency takes twice the chains, which count as twice the products.
  if (arithmetic == Arithmetic::BFloat16 && extensions >= Bf16)
    return {16,
            {nullptr, nullptr,
             CHAINS_IN(FIRST ",16,17,18,19,20,21,22,23,24,25,26,27", "vzeroall",
                       "vdpbf16ps %%zmm14, %%zmm15, %%zmm\\r", "vzeroupper")}};
  if (arithmetic == Arithmetic::Float32 || arithmetic == Arithmetic::BFloat16)
    return {4,
            {SSE("mulps", "addps"), FUSED("vfmadd231ps", "ymm"),
             FUSED("vfmadd231ps", "zmm")}};
  if (arithmetic == Arithmetic::Float64)
    return {2,
            {SSE("mulpd", "addpd"), FUSED("vfmadd231pd", "ymm"),
             FUSED("vfmadd231pd", "zmm")}};
  if (arithmetic == Arithmetic::Int32)
    return {4,
            {SSE("pmulld", "paddd"), UNFUSED("vpmulld", "ymm"),
             UNFUSED("vpmulld", "zmm")}};
  if (arithmetic == Arithmetic::Int16 && hasVnni)
    return {
        8,
        {nullptr, FUSED("%{vex%} vpdpwssd", "ymm"), FUSED("vpdpwssd", "zmm")}};
  if (arithmetic == Arithmetic::Int16)
    return {8,
            {SSE("pmaddwd", "paddd"), UNFUSED("vpmaddwd", "ymm"),
             UNFUSED("vpmaddwd", "zmm")}};
  if (hasVnni)
    return {
        16,
        {nullptr, FUSED("%{vex%} vpdpbusd", "ymm"), FUSED("vpdpbusd", "zmm")}};
  return {16,
          {SSE("pmaddubsw %%xmm14, %%xmm15\npmaddwd", "paddd"), BYTES("ymm"),
           BYTES("zmm")}};
}

double Probe::multiplyAndAdd(Arithmetic arithmetic) const {
  Instructions instructions = getInstructions(arithmetic, extensions);
  instructions.loops[level - 2]();
  int64_t products = instructions.products << (level - 2);
  return static_cast<double>(2 * products * chains * steps);
}

/// A `readStreams` with the vectors `v`, which lie at `offsets` in a step.
#define READ(move, v, offsets, end)                                            \
  [](const char *data, int64_t length) {                                       \
    int64_t left = length;                                                     \
    asm volatile(".p2align 6\n1:\n.irp at," offsets "\n" move                  \
                 " \\at(%0), %%" v "0\n" move " \\at(%0,%2), %%" v "1\n" move  \
                 " \\at(%0,%2,2), %%" v "2\n" move " \\at(%0,%3), %%" v "3\n"  \
                 ".endr\nadd %4, %0\nsub %4, %1\njnz 1b\n" end                 \
                 : "+&r"(data), "+&r"(left)                                    \
                 : "r"(length), "r"(3 * length), "i"(streamStep)               \
                 : VECTORS, "cc", "memory");                                   \
  }

void Probe::readStreams(const char *data, int64_t length) const {
  constexpr std::array<void (*)(const char *, int64_t), 3> loops = {
      READ("movaps", "xmm", "0,16,32,48,64,80,96,112", ""),
      READ("vmovaps", "ymm", "0,32,64,96", "vzeroupper"),
      READ("vmovaps", "zmm", "0,64", "vzeroupper")};
  loops[level - 2](data, length);
}

std::unique_ptr<cpu::Probe>
Backend::makeProbe(int level, ArrayRef<Variant> variants) const {
  int64_t extensions = 0;
  for (const Variant &variant : variants)
    if (variant.level == level && runsHere(variant))
      extensions = std::min<int64_t>(variant.extensions, Bf16);
  return std::make_unique<Probe>(level, extensions);
}

} // namespace lapidary::x86
