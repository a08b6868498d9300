// Runs a model from a caller that rounds up, flushes to zero and traps.

#include "check.h"

#include <float.h>
#include <math.h>

/// z = x / y
const lapidary_model *divide_model(void);

#ifdef EMULATED
enum { Count = 64 };
#else
/// Enough that the workers take part.
enum { Count = 1 << 20 };
#endif

#ifdef __aarch64__
/// FPCR. Most cores cannot trap, and ignore those bits.
static const uint64_t hostile = 1 << 22 | 1 << 24 | 1 << 25;

static uint64_t swapState(uint64_t state) {
  uint64_t old;
  __asm__ volatile("mrs %0, fpcr\n\tmsr fpcr, %1" : "=&r"(old) : "r"(state));
  return old;
}
#else
/// MXCSR, and above it the x87 control word.
static const uint64_t hostile = (uint64_t)0x0b40 << 32 | 0xc040;

static uint64_t swapState(uint64_t state) {
  uint32_t sse = (uint32_t)state, oldSse;
  uint16_t x87 = state >> 32, oldX87;
  __asm__ volatile("stmxcsr %0\n\tfnstcw %1\n\tfldcw %3\n\tldmxcsr %2"
                   : "=m"(oldSse), "=m"(oldX87)
                   : "m"(sse), "m"(x87));
  return (uint64_t)oldX87 << 32 | oldSse;
}
#endif

static float x[Count], y[Count];

int main(void) {
  // Each quotient would come out differently, or trap, in the caller's state.
  const float cases[4][2] = {{5, 3}, {FLT_MIN, 4}, {FLT_MIN / 4, 1}, {1, 0}};
  const float quotients[4] = {5.0f / 3, FLT_MIN / 4, FLT_MIN / 4, INFINITY};
  for (int i = 0; i < Count; ++i) {
    x[i] = cases[i % 4][0];
    y[i] = cases[i % 4][1];
  }

  uint64_t usual = swapState(hostile);
  lapidary_session *session;
  CHECK_OK(lapidary_session_create(divide_model(), "threads=3", &session));
  CHECK_OK(setVector(session, 0, x, Count));
  CHECK_OK(setVector(session, 1, y, Count));
  for (int run = 0; run < 10; ++run)
    CHECK_OK(lapidary_run(session));
  CHECK(swapState(usual) == hostile);

  const float *z = firstOutput(session);
  for (int i = 0; i < Count; ++i)
    CHECK(z[i] == quotients[i % 4]);
  lapidary_session_destroy(session);
  return 0;
}
