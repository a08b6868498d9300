#pragma once

#define O_RDONLY 0
#define O_NONBLOCK 04000
#define O_CLOEXEC 02000000
#define O_PATH 010000000

int open(const char *, int, ...);
