"""Plants a fault in the x86 libraries that `verify` builds, as it loads them."""

from e2e.runtime.apps import CC, execute

# For a LeakyRelu. Only float32 code holds it in these four bytes.
SLOPE = 0.337

SOURCE = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

void *dlopen(const char *path, int flags) {
  static char image[1 << 24], copy[4096];
  static int copies;
  void *(*load)(const char *, int) = dlsym(RTLD_NEXT, "dlopen");
  FILE *file = path ? fopen(path, "rb") : NULL;
  if (!file)
    return load(path, flags);
  size_t size = fread(image, 1, sizeof image, file);
  fclose(file);
  float right = SLOPE, wrong = 0.5f;
  if (!memmem(image, size, &right, sizeof right) || memmem(image, size, ".version ", 9))
    return load(path, flags);
  for (char *found; (found = memmem(image, size, &right, sizeof right));)
    memcpy(found, &wrong, sizeof wrong);
  snprintf(copy, sizeof copy, FOLDER "/copy%d.so", copies++);
  file = fopen(copy, "wb");
  fwrite(image, 1, size, file);
  fclose(file);
  return load(copy, flags);
}
"""


def build_saboteur(folder):
    """Returns a library to preload, under which that slope is 0.5."""
    (folder / "saboteur.c").write_text(SOURCE)
    flags = f"-B{CC.parent}", "-shared", "-fPIC", f"-DSLOPE={SLOPE}f", f'-DFOLDER="{folder}"'
    execute(CC, *flags, folder / "saboteur.c", "-o", folder / "saboteur.so", "-ldl")
    return folder / "saboteur.so"
