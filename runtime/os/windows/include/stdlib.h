#pragma once

#include <stddef.h>

void _aligned_free(void *);
void *_aligned_malloc(size_t, size_t);
double strtod(const char *, char **);
float strtof(const char *, char **);
long strtol(const char *, char **, int);
