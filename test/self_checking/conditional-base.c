// A base pointer that only some trips load, and the first trip of a group is not among them.
// FLAGS: -O2 -march=native
#include <assert.h>

typedef float m3 __attribute__((matrix_type(3, 3)));
typedef struct {
  m3 *factors;
} Holder;

__attribute__((noinline)) void update(m3 *a, const Holder *holder, const int *is_chosen, long n) {
#pragma clang loop vectorize(enable)
  for (long i = 0; i < n; i++) {
    a[i] = a[i] * a[i];
    if (is_chosen[i]) a[i] = a[i] * holder->factors[i];
  }
}

m3 a[64], b[64];
int is_chosen[64] = {0, 1, 1, 1};

int main(void) {
  for (int i = 0; i < 64; i++) a[i][0][0] = 2, b[i][0][0] = i;
  update(a, &(Holder){b}, is_chosen, 64);
  for (int i = 0; i < 64; i++) assert(a[i][0][0] == (is_chosen[i] ? 4 * i : 4));
}
