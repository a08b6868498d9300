// NEON, and then one kind of dot instruction at a time. No level has an
// extension.

#include "runtime/arch/levels.h"

#include <stddef.h>
#include <sys/auxv.h>

const int32_t lowestCpuLevel = 1;
const char cpuLevelChoices[] = "neon, dotprod, i8mm or bf16";

const char *nameCpuLevel(int32_t level) {
  static const char names[HighestCpuLevel][8] = {"neon", "dotprod", "i8mm",
                                                 "bf16"};
  return names[level - 1];
}

/// Linux reports only what all the cores have, so a thread may move freely.
int32_t cpuLevel(void) {
  if (!(getauxval(AT_HWCAP) & HWCAP_ASIMDDP))
    return 1;
  unsigned long features = getauxval(AT_HWCAP2);
  if (!(features & HWCAP2_I8MM))
    return 2;
  return features & HWCAP2_BF16 ? 4 : 3;
}

const char *nameCpuExtensions(int32_t level, int32_t extensions) {
  (void)level, (void)extensions;
  return NULL;
}

bool cpuHasExtensions(int32_t level, int32_t count) {
  (void)level;
  return count == 0;
}

bool needsTileRegisters(int32_t extensions) {
  (void)extensions;
  return false;
}

bool cpuPrefersOneStream(void) { return false; }
