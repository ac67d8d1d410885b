// Large temporaries are given back whichever way a function is left.
// FLAGS: -O2
// FLAGS: -O0
#include <cassert>
#include <csetjmp>
#include <malloc.h>

typedef double Large __attribute__((matrix_type(130, 130)));
Large a, b, c;
jmp_buf back;

__attribute__((noinline)) void leave(int how) {
  if (how == 0) longjmp(back, 1);
  if (how == 1) throw 1;
}

__attribute__((noinline)) void work(Large *out, Large *x, Large *y, int how) {
  *out = *x * *y * *x;
  leave(2);
  Large held = *x * *y;
  leave(how);
  *out = *out * held;
  leave(how);
}

int main() {
  a[0][0] = b[0][0] = 2;
  for (volatile int turn = 0; turn < 30; turn = turn + 1) {
    try {
      if (!setjmp(back)) work(&c, &a, &b, turn % 3);
    } catch (int) {
    }
    assert(c[0][0] == (turn % 3 == 2 ? 32 : 8));
  }
  struct mallinfo2 held = mallinfo2();
  assert(held.uordblks + held.hblkhd < sizeof(Large));
}
