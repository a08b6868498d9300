#pragma once

#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")
#define isinf __builtin_isinf
#define isnan __builtin_isnan
#define signbit __builtin_signbit
