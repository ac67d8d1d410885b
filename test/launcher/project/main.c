// No matrix operation: the elements are reached as an array.
#include "filter.h"
#include <stdio.h>

int main(void) {
  static double f[N * N], p[N * N];
  for (int i = 0; i < N * N; i++)
    f[i] = (i * 7 % 11 - 5) / 9.0;
  product((matrix *)f, (matrix *)f, (matrix *)p);
  while (propagate((matrix *)f, (matrix *)p))
    for (int i = 0; i < N * N; i++)
      printf("%a\n", p[i]);
}
