// A column that is read through a cast, after the whole matrix has been loaded.
// FLAGS: -O2
#include <assert.h>

typedef double m __attribute__((matrix_type(24, 24)));
typedef double v __attribute__((matrix_type(24, 1)));
m a;
v result;

__attribute__((noinline)) void times_own_column(m *p, v *out) {
  m whole = *p;
  *out = whole * ((v *)p)[2];
}

int main(void) {
  for (int i = 0; i < 24; i++)
    for (int j = 0; j < 24; j++) a[i][j] = i - 3 * j;
  times_own_column(&a, &result);
  for (int i = 0; i < 24; i++) {
    double sum = 0;
    for (int k = 0; k < 24; k++) sum += (i - 3 * k) * (k - 6);
    assert(result[i][0] == sum);
  }
}
