// Runs a model from a caller that rounds up, flushes to zero and traps.

#include "check.h"

#include <float.h>
#include <math.h>
#include <xmmintrin.h>

/// z = x / y
const lapidary_model *divide_model(void);

#ifdef EMULATED
enum { Count = 64 };
#else
/// Enough that the workers take part.
enum { Count = 1 << 20 };
#endif

static const unsigned hostileSse = _MM_ROUND_UP | _MM_FLUSH_ZERO_ON | 0x40;
static const uint16_t hostileX87 = 0x0b40;

static float x[Count], y[Count];

static uint16_t swapX87Control(uint16_t control) {
  uint16_t old;
  __asm__ volatile("fnstcw %0\n\tfldcw %1" : "=m"(old) : "m"(control));
  return old;
}

int main(void) {
  // Each quotient would come out differently, or trap, in the caller's state.
  const float cases[4][2] = {{5, 3}, {FLT_MIN, 4}, {FLT_MIN / 4, 1}, {1, 0}};
  const float quotients[4] = {5.0f / 3, FLT_MIN / 4, FLT_MIN / 4, INFINITY};
  for (int i = 0; i < Count; ++i) {
    x[i] = cases[i % 4][0];
    y[i] = cases[i % 4][1];
  }

  unsigned sse = _mm_getcsr();
  uint16_t x87 = swapX87Control(hostileX87);
  _mm_setcsr(hostileSse);
  lapidary_session *session;
  CHECK_OK(lapidary_session_create(divide_model(), "threads=3", &session));
  CHECK_OK(setVector(session, 0, x, Count));
  CHECK_OK(setVector(session, 1, y, Count));
  for (int run = 0; run < 10; ++run)
    CHECK_OK(lapidary_run(session));
  CHECK(_mm_getcsr() == hostileSse);
  CHECK(swapX87Control(x87) == hostileX87);
  _mm_setcsr(sse);

  const float *z = firstOutput(session);
  for (int i = 0; i < Count; ++i)
    CHECK(z[i] == quotients[i % 4]);
  lapidary_session_destroy(session);
  return 0;
}
