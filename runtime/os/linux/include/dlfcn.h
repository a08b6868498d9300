#pragma once

#define RTLD_LOCAL 0
#define RTLD_NOW 2
#define RTLD_DL_LINKMAP 2
#define RTLD_DI_ORIGIN 6

typedef struct {
  const char *dli_fname;
  void *dli_fbase;
  const char *dli_sname;
  void *dli_saddr;
} Dl_info;

int dladdr1(const void *, Dl_info *, void **, int);
char *dlerror(void);
int dlinfo(void *, int, void *);
void *dlopen(const char *, int);
void *dlsym(void *, const char *);
