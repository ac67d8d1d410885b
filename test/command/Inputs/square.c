#include <stdio.h>

typedef int Matrix __attribute__((matrix_type(2, 2)));

int values[4];

__attribute__((constructor)) static void fill(void) {
  for (int i = 0; i < 4; i++)
    values[i] = i + 1;
}

static Matrix square(Matrix m) { return m * m; }

int main(void) {
  Matrix m = square(__builtin_matrix_column_major_load(values, 2, 2, 2));
  printf("%d %d %d %d\n", m[0][0], m[1][0], m[0][1], m[1][1]);
}
