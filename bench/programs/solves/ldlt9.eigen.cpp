// Eigen twin of ldlt9.c.
#include "../mat_eigen.hpp"
enum { N = 9, SYSTEMS = 8 };
using mat = Mat<double, N, N>;
mat hessian[SYSTEMS];
Mat<double, N, 1> gradient[SYSTEMS], delta[SYSTEMS];
double damping;

extern "C" void setup(void) {
  seed = 11;
  damping = 0.01;
  for (int n = 0; n < SYSTEMS; n++)
    for (int i = 0; i < N; i++) {
      for (int j = 0; j < i; j++) hessian[n](i, j) = hessian[n](j, i) = rnd();
      hessian[n](i, i) = n == 5 && i == 6 ? -N : N;
      gradient[n](i) = rnd();
    }
}

extern "C" void step(void) {
  for (int n = 0; n < SYSTEMS; n++) {
    Eigen::LDLT<mat> factors(hessian[n] + damping * mat::Identity());
    delta[n] = gradient[n];
    if (factors.isPositive()) delta[n] = factors.solve(gradient[n]);
  }
}

extern "C" double checksum(void) {
  double sum = 0;
  for (int n = 0; n < SYSTEMS; n++)
    for (int i = 0; i < N; i++) sum += (1 + i + n) * fabs(delta[n](i));
  return sum;
}
