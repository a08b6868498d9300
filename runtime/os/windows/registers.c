#include "runtime/os/os.h"

/// No model for Windows has code for them.
bool osEnableTileRegisters(void) { return false; }
