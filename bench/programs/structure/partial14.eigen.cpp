// Eigen twin of partial14.c.
#include "../mat_eigen.hpp"
enum { N = 14, COUNT = 8 };
using mat = Mat<double, N, N>;
mat A[COUNT], B[COUNT], gram;
double trace, element, corner[3][3];
extern "C" void setup(void) {
  for (int n = 0; n < COUNT; n++)
    for (int i = 0; i < N; i++)
      for (int j = 0; j < N; j++)
        A[n](i, j) = sin(n + i * j), B[n](i, j) = cos(n * i + j);
}
extern "C" void step(void) {
  trace = element = 0;
  for (int n = 0; n < COUNT; n++) {
    trace += (A[n] * B[n]).trace();
    element += B[n].lazyProduct(A[n])(2, 3);
  }
  mat c = A[0] * B[1] * A[2];
  for (int i = 0; i < 3; i++)
    for (int j = 0; j < 3; j++)
      corner[i][j] = c(i, j);
  gram.noalias() = A[3] * A[3].transpose();
}
extern "C" double checksum(void) {
  double sum = fabs(trace) + fabs(element);
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++)
      sum += (1 + i + j) * fabs(gram(i, j)) + (i < 3 && j < 3 ? fabs(corner[i][j]) : 0);
  return sum;
}
