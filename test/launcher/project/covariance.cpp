// A static constructor, thread-local storage and an exception, in a file with matrix code.
#include "filter.h"

static volatile double configured_noise = 0.5;
static const double noise = configured_noise;
static thread_local int steps;

[[gnu::noinline]] static void check(int step) {
  if (step > 2)
    throw step;
}

int propagate(const matrix *f, matrix *p) {
  try {
    check(++steps);
  } catch (int) {
    return 0;
  }
  *p = *f * *p * __builtin_matrix_transpose(*f) + noise;
  return 1;
}
