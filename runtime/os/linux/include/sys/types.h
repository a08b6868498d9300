#pragma once

#include <stddef.h>

typedef long off_t;
typedef int pid_t;
typedef long ssize_t;
