// Eigen twin of qr_fit.c.
#include "../mat_eigen.hpp"
enum { M = 20, N = 6, FITS = 4 };
Mat<double, M, N + 1> systems[FITS];
Mat<double, N, 1> fits[FITS];

extern "C" void setup(void) {
  seed = 14;
  for (auto &system : systems) system = rndMat<double, M, N + 1>();
}

extern "C" void step(void) {
  for (int n = 0; n < FITS; n++) fits[n] = systems[n].leftCols<N>().householderQr().solve(systems[n].col(N));
}

extern "C" double checksum(void) {
  double sum = 0;
  for (auto &fit : fits) sum += weigh(fit);
  return sum;
}
