/* The timing loop, and the two yardsticks that are timed beside the kernels. */
#include <time.h>

#include "call.h"

static double now(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return t.tv_sec * 1e9 + t.tv_nsec;
}

static inline void invoke(Call call) {
  call.function(call.arguments[0], call.arguments[1], call.arguments[2], call.arguments[3]);
}

/* Nanoseconds for one run of the sequence of calls, averaged over `repeats` runs. */
double time_calls(const Call *calls, long count, long repeats) {
  Call first = calls[0];
  double start = now();
  if (count == 1)
    for (long n = 0; n < repeats; n++)
      invoke(first);
  else
    for (long n = 0; n < repeats; n++)
      for (long i = 0; i < count; i++)
        invoke(calls[i]);
  return (now() - start) / repeats;
}

void empty_call(void) {}

#if defined(__AVX512F__)
enum { LANES = 8, CHAINS = 24 };
#elif defined(__AVX__)
enum { LANES = 4, CHAINS = 12 };
#else
enum { LANES = 2, CHAINS = 12 };
#endif
enum { STEPS = 2000 };

typedef double Vector __attribute__((vector_size(LANES * sizeof(double))));

const long fma_burst_flops = 2L * LANES * CHAINS * STEPS;

/* Independent chains of multiply-adds in registers: the most arithmetic that one core can do. */
void fma_burst(void) {
  static volatile Vector opaque = {0.5};
  Vector factor = opaque, sums[CHAINS];
#pragma unroll
  for (int i = 0; i < CHAINS; i++)
    sums[i] = opaque;
  for (int step = 0; step < STEPS; step++)
#pragma unroll
    for (int i = 0; i < CHAINS; i++)
      sums[i] = sums[i] * factor + factor;
#pragma unroll
  for (int i = 0; i < CHAINS; i++)
    opaque = sums[i];
  opaque = factor;
}
