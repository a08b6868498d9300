#pragma once

#include <sys/types.h>

#define SEEK_END 2

int close(int);
pid_t getpid(void);
off_t lseek(int, off_t, int);
ssize_t read(int, void *, size_t);
ssize_t readlink(const char *, char *, size_t);
long syscall(long, ...);
