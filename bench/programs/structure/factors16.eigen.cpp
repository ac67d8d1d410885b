// Eigen twin of factors16.c.
#include "../mat_eigen.hpp"
enum { N = 16, SEEN = 4, MODELS = 4 };
using square = Mat<double, N, N>;
static const int seen_states[SEEN] = {0, 1, 6, 11};
square packed[MODELS], weights, covariance, gram;
Mat<double, SEEN, SEEN> seen;
double cost;
unsigned tick;

extern "C" void setup(void) {
  seed = 19;
  tick = 0;
  for (int j = 0; j < N; j++)
    for (int i = 0; i < N; i++) {
      weights(i, j) = rnd();
      for (int n = 0; n < MODELS; n++) packed[n](i, j) = rnd() + 2 * (i == j);
    }
}

extern "C" void step(void) {
  const square &ud = packed[tick++ % MODELS];
  square u = ud.triangularView<Eigen::UnitUpper>();
  Mat<double, SEEN, N> s = Mat<double, SEEN, N>::Zero();
  for (int i = 0; i < SEEN; i++) s(i, seen_states[i]) = 1;
  covariance.noalias() = u * ud.diagonal().asDiagonal() * u.transpose();
  seen.noalias() = s * covariance * s.transpose();
  gram.noalias() = u.transpose() * u;
  cost = (weights * covariance).trace();
}

extern "C" double checksum(void) { return fabs(cost) + weigh(covariance) + weigh(gram) + weigh(seen); }
