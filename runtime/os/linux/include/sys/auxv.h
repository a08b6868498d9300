#pragma once

#define AT_HWCAP 16
#define AT_HWCAP2 26

#ifdef __aarch64__
#define HWCAP_ASIMDDP (1 << 20)
#define HWCAP2_I8MM (1 << 13)
#define HWCAP2_BF16 (1 << 14)
#endif

unsigned long getauxval(unsigned long);
