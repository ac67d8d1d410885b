// Scratch for an overlap takes no stack unless the operands do overlap, and is given back each time.
// FLAGS: -O2 -pthread
// FLAGS: -O2 -march=native -pthread
#include <assert.h>
#include <pthread.h>

typedef float Large __attribute__((matrix_type(176, 176)));
typedef float Medium __attribute__((matrix_type(40, 40)));
Large a, b, c;
Medium m;

__attribute__((noinline)) void multiply(Large *out, Large *x, Large *y) { *out = *x * *y; }

__attribute__((noinline)) void square_often(Medium *out, Medium *x, int times) {
  while (times--) *out = *x * *x;
}

void *work(void *unused) {
  multiply(&c, &a, &b);
  square_often(&m, &m, 100);
  return unused;
}

int main(void) {
  pthread_attr_t attributes;
  pthread_t thread;
  a[0][0] = b[0][0] = 2;
  m[39][39] = -1;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 96 << 10);
  pthread_create(&thread, &attributes, work, 0);
  pthread_join(thread, 0);
  assert(c[0][0] == 4 && m[39][39] == 1);
}
