// Long vectors are passed, returned and received in parts.
// FLAGS: -O2 -march=native
#include <assert.h>

typedef float m __attribute__((matrix_type(23, 23)));

__attribute__((noinline)) m difference(m a, m b) { return a - b; }
__attribute__((noinline)) m skew(m a) { return difference(a, __builtin_matrix_transpose(a)) + a; }

int main(void) {
  m a;
  for (int i = 0; i < 23; i++)
    for (int j = 0; j < 23; j++) a[i][j] = 100 * i + j;
  m s = skew(a);
  for (int i = 0; i < 23; i++)
    for (int j = 0; j < 23; j++) assert(s[i][j] == 2 * (100 * i + j) - (100 * j + i));
}
