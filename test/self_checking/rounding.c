// Each operation is rounded in the mode that holds where the source has it, and raises only its own exceptions.
// FLAGS: -O2 -ffp-model=strict -march=native -lm
// FLAGS: -O2 -ffp-model=strict -lm
// FLAGS: -O0 -ffp-model=strict -lm
#include <assert.h>
#include <fenv.h>
#include <math.h>
#include <string.h>

#define T __builtin_matrix_transpose
#define CHECK_SIZE(E, N)                                                                                   \
  typedef E m##N __attribute__((matrix_type(N, N)));                                                       \
  __attribute__((noinline)) void bounds##N(m##N *p, m##N *low, m##N *high) {                               \
    m##N x = *p;                                                                                           \
    fesetround(FE_DOWNWARD);                                                                               \
    m##N down = x * T(x) + x / 3;                                                                          \
    fesetround(FE_UPWARD);                                                                                 \
    *high = x * T(x) + x / 3;                                                                              \
    *low = down;                                                                                           \
    fesetround(FE_TONEAREST);                                                                              \
  }                                                                                                        \
  __attribute__((noinline)) void multiply##N(m##N *c, m##N *a, m##N *b) { *c = *a * *b * (E)2; }           \
  void check##N(void) {                                                                                    \
    static E a[N * N], b[N * N], found[2][N * N];                                                          \
    for (int n = 0; n < N * N; n++) a[n] = (E)1 / (n + 3);                                                 \
    bounds##N((m##N *)a, (m##N *)found[0], (m##N *)found[1]);                                              \
    for (int up = 0; up < 2; up++) {                                                                       \
      fesetround(up ? FE_UPWARD : FE_DOWNWARD);                                                            \
      for (int n = 0; n < N * N; n++) {                                                                    \
        E sum = a[n % N] * a[n / N];                                                                       \
        for (int k = 1; k < N; k++) sum += a[k * N + n % N] * a[k * N + n / N];                            \
        assert(found[up][n] == sum + a[n] / 3);                                                            \
      }                                                                                                    \
    }                                                                                                      \
    /* Rounding down, -0 + +0 is -0, so a sum must not start from a zero. */                               \
    fesetround(FE_DOWNWARD);                                                                               \
    multiply##N((m##N *)found[0], (m##N *)a, (m##N *)b);                                                   \
    assert(!memcmp(found[0], b, sizeof b));                                                                \
    /* A spare lane that holds 0 would raise FE_INVALID against the infinity. */                           \
    for (int n = 0; n < N * N; n++) a[n] = b[n] = 1;                                                       \
    b[0] = b[N * N - 1] = INFINITY;                                                                        \
    feclearexcept(FE_ALL_EXCEPT);                                                                          \
    multiply##N((m##N *)found[0], (m##N *)a, (m##N *)b);                                                   \
    assert(!fetestexcept(FE_ALL_EXCEPT));                                                                  \
    a[N - 1] = 0;                                                                                          \
    multiply##N((m##N *)found[0], (m##N *)a, (m##N *)b);                                                   \
    assert(fetestexcept(FE_INVALID));                                                                      \
  }

CHECK_SIZE(float, 3)
CHECK_SIZE(double, 7)
CHECK_SIZE(float, 37)

int main(void) { check3(), check7(), check37(); }
