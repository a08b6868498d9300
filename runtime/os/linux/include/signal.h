#pragma once

#define SIG_SETMASK 2

typedef struct {
  unsigned long bits[16];
} sigset_t;

int pthread_sigmask(int, const sigset_t *, sigset_t *);
int sigfillset(sigset_t *);
