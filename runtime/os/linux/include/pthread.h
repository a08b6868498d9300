#pragma once

#include <sched.h>

typedef unsigned long pthread_t;
typedef union pthread_attr_t pthread_attr_t;

int pthread_create(pthread_t *, const pthread_attr_t *, void *(*)(void *),
                   void *);
int pthread_join(pthread_t, void **);
int pthread_setaffinity_np(pthread_t, size_t, const cpu_set_t *);
