#define _GNU_SOURCE

#include "runtime/os/os.h"

#include <sys/syscall.h>
#include <unistd.h>

bool osEnableTileRegisters(void) {
#ifdef __x86_64__
  // ARCH_REQ_XCOMP_PERM, for XFEATURE_XTILEDATA.
  const long requestPermission = 0x1023, tileData = 18;
  return syscall(SYS_arch_prctl, requestPermission, tileData) == 0;
#else
  return false;
#endif
}
