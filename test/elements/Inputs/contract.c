#include <assert.h>
#include <string.h>

typedef float buffer[16][20];
void accumulate(buffer lhs, buffer rhs, buffer sum);

static void check(buffer lhs, buffer rhs, buffer sum) {
  buffer expected;
  memcpy(expected, sum, sizeof expected);
  for (int m = 0; m < 16; m++)
    for (int n = 0; n < 16; n++)
      for (int k = 0; k < 16; k++) expected[m][n] += lhs[m][k] * rhs[k][n];
  accumulate(lhs, rhs, sum);
  assert(memcmp(expected, sum, sizeof expected) == 0);
}

int main(void) {
  static buffer a, b, c;
  for (int i = 0; i < 16; i++)
    for (int j = 0; j < 20; j++) a[i][j] = 1 + (i + 2 * j) % 5, b[i][j] = 1 + i * j % 7, c[i][j] = i + j;
  check(a, b, c);
  check(a, b, b);
}
