#pragma once

#include <stddef.h>

void free(void *);
double strtod(const char *, char **);
float strtof(const char *, char **);
long strtol(const char *, char **, int);
