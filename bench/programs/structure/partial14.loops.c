/* Plain C twin of partial14.c. Like it, this writes whole products and reads parts of them. */
#include "../dense.h"
enum { N = 14, COUNT = 8 };
double A[COUNT][N * N], B[COUNT][N * N], gram[N * N], trace, element, corner[3][3];
void setup(void) {
  for (int n = 0; n < COUNT; n++)
    for (int i = 0; i < N; i++)
      for (int j = 0; j < N; j++)
        A[n][j * N + i] = sin(n + i * j), B[n][j * N + i] = cos(n * i + j);
}
void step(void) {
  double p[N * N], c[N * N];
  trace = element = 0;
  for (int n = 0; n < COUNT; n++) {
    multiply(p, A[n], B[n], N, N, N);
    for (int i = 0; i < N; i++)
      trace += p[i * N + i];
    multiply(p, B[n], A[n], N, N, N);
    element += p[3 * N + 2];
  }
  multiply(p, A[0], B[1], N, N, N);
  multiply(c, p, A[2], N, N, N);
  for (int i = 0; i < 3; i++)
    for (int j = 0; j < 3; j++)
      corner[i][j] = c[j * N + i];
  multiply_transposed(gram, A[3], A[3], N, N, N);
}
double checksum(void) {
  double sum = fabs(trace) + fabs(element);
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++)
      sum += (1 + i + j) * fabs(gram[j * N + i]) + (i < 3 && j < 3 ? fabs(corner[i][j]) : 0);
  return sum;
}
