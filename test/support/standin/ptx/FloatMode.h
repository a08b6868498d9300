// Control of the host's floating-point unit.

#ifndef LAPIDARY_TEST_SUPPORT_STANDIN_PTX_FLOATMODE_H
#define LAPIDARY_TEST_SUPPORT_STANDIN_PTX_FLOATMODE_H

#include <xmmintrin.h>

namespace standin::ptx {

/// In the order of x86's rounding control.
enum class Rounding : unsigned { Nearest, Down, Up, Zero };

/// Also masks all exceptions and keeps subnormals.
inline void setHostRounding(Rounding rounding) {
  _mm_setcsr(_MM_MASK_MASK | unsigned(rounding) * _MM_ROUND_DOWN);
}

/// Gives its scope IEEE's default arithmetic, whatever the thread had set.
class DefaultFloatMode {
public:
  DefaultFloatMode() { setHostRounding(Rounding::Nearest); }
  DefaultFloatMode(const DefaultFloatMode &) = delete;
  DefaultFloatMode &operator=(const DefaultFloatMode &) = delete;
  ~DefaultFloatMode() { _mm_setcsr(saved); }

private:
  unsigned saved = _mm_getcsr();
};

} // namespace standin::ptx

#endif // LAPIDARY_TEST_SUPPORT_STANDIN_PTX_FLOATMODE_H
