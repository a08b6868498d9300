#pragma once

#include_next <stdlib.h>

int posix_memalign(void **, size_t, size_t);
