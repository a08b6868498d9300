// The levels of the x86-64 psABI. Level 3 has the extension AVX-VNNI, and level
// 4 has AVX512-VNNI, AVX512-BF16 and AMX.

#include "runtime/arch/levels.h"

#include <cpuid.h>
#include <stddef.h>

const int32_t lowestCpuLevel = 2;
const char cpuLevelChoices[] =
    "x86-64-v2, x86-64-v3 or x86-64-v4; the last two may end in -plain or "
    "-vnni, and the last in -bf16 or -amx";

const char *nameCpuLevel(int32_t level) {
  static const char names[HighestCpuLevel][10] = {"x86-64-v1", "x86-64-v2",
                                                  "x86-64-v3", "x86-64-v4"};
  return names[level - 1];
}

/// Feature bits: CPUID's leaves 1, 7 and 0x80000001, and the register files
/// that the system saves (XCR0).
typedef struct {
  uint32_t basic, structured, extended, saved;
} Features;

enum { SavesAvx = 0x06, SavesAvx512 = 0xe0 };

/// What each level from 2 on adds.
static const Features additions[HighestCpuLevel - 1] = {
    {.basic = bit_SSE3 | bit_SSSE3 | bit_SSE4_1 | bit_SSE4_2 | bit_POPCNT |
              bit_CMPXCHG16B,
     .extended = bit_LAHF_LM},
    {.basic = bit_AVX | bit_FMA | bit_F16C | bit_MOVBE,
     .structured = bit_AVX2 | bit_BMI | bit_BMI2,
     .extended = bit_LZCNT,
     .saved = SavesAvx},
    {.structured = bit_AVX512F | bit_AVX512BW | bit_AVX512CD | bit_AVX512DQ |
                   bit_AVX512VL,
     .saved = SavesAvx512},
};

static Features readFeatures(void) {
  Features features = {0};
  uint32_t unused;
  __get_cpuid(1, &unused, &unused, &features.basic, &unused);
  __get_cpuid_count(7, 0, &unused, &features.structured, &unused, &unused);
  __get_cpuid(0x80000001, &unused, &unused, &features.extended, &unused);
  if (features.basic & bit_OSXSAVE)
    __asm__ volatile("xgetbv" : "=a"(features.saved) : "c"(0) : "edx");
  return features;
}

static bool includes(Features have, Features need) {
  return !((need.basic & ~have.basic) | (need.structured & ~have.structured) |
           (need.extended & ~have.extended) | (need.saved & ~have.saved));
}

int32_t cpuLevel(void) {
  Features features = readFeatures();
  int32_t level = 1;
  while (level < HighestCpuLevel && includes(features, additions[level - 1]))
    ++level;
  return level;
}

enum { Vnni = 1, Bf16, Amx };

const char *nameCpuExtensions(int32_t level, int32_t extensions) {
  static const char names[][7] = {"-plain", "-vnni", "-bf16", "-amx"};
  return level >= 3 && extensions <= (level == 3 ? Vnni : Amx)
             ? names[extensions]
             : NULL;
}

bool cpuHasExtensions(int32_t level, int32_t count) {
  uint32_t first = 0, second = 0, tiles = 0, unused;
  __get_cpuid_count(7, 0, &unused, &unused, &first, &tiles);
  __get_cpuid_count(7, 1, &second, &unused, &unused, &unused);
  uint32_t amx = bit_AMXTILE | bit_AMXINT8 | bit_AMXBF16;
  bool hasVnni = level == 4 ? first & bit_AVX512VNNI : second & bit_AVXVNNI;
  return (count < Vnni || hasVnni) &&
         (count < Bf16 || second & bit_AVX512BF16) &&
         (count < Amx || (tiles & amx) == amx);
}

bool needsTileRegisters(int32_t extensions) { return extensions >= Amx; }

bool cpuPrefersOneStream(void) {
  uint32_t vendor = 0, unused;
  __get_cpuid(0, &unused, &vendor, &unused, &unused);
  return vendor == signature_AMD_ebx;
}
