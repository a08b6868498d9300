#pragma once

#include <sys/types.h>

#define PROT_READ 1
#define MAP_PRIVATE 2
#define MAP_FAILED ((void *)-1)
#define MADV_HUGEPAGE 14

int madvise(void *, size_t, int);
void *mmap(void *, size_t, int, int, int, off_t);
int munmap(void *, size_t);
