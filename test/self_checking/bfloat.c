// Products of bfloat, on values small enough that every order and rounding gives the same sums.
// FLAGS: -O2 -march=native -ffast-math
#include <assert.h>

#define MATRIX(name, element, rows, columns) typedef element name __attribute__((matrix_type(rows, columns)))
#define CHECK(M, K, N)                                                                                      \
  {                                                                                                         \
    MATRIX(A, __bf16, M, K); MATRIX(B, __bf16, K, N); MATRIX(C, float, M, N);                               \
    MATRIX(WideA, float, M, K); MATRIX(WideB, float, K, N);                                                 \
    static A a; static B b; static C c;                                                                     \
    fill((__bf16 *)&a, M * K), fill((__bf16 *)&b, K * N);                                                   \
    c = (WideA)a * (WideB)b;                                                                                \
    compare((float *)&c, M, K, N);                                                                          \
  }

static int value(int position) { return position * 7 % 11 - 5; }

__attribute__((noinline)) void fill(__bf16 *cells, int count) {
  for (int n = 0; n < count; n++) cells[n] = (float)value(n);
}

__attribute__((noinline)) void compare(const float *c, int rows, int depth, int columns) {
  for (int j = 0; j < columns; j++)
    for (int i = 0; i < rows; i++) {
      int sum = 0;
      for (int k = 0; k < depth; k++) sum += value(k * rows + i) * value(j * depth + k);
      assert(c[j * rows + i] == sum);
    }
}

int main(void) {
  CHECK(3, 3, 3)
  CHECK(1, 40, 1)
  CHECK(37, 21, 9)
}
