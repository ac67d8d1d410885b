// Eigen twin of velocity6.c.
#include "../mat_eigen.hpp"
constexpr float DT = 0.1f;
constexpr int FIXES = 16;
using m66 = Mat<float, 6, 6>;
using v3 = Mat<float, 3, 1>;
struct Filter {
  Mat<float, 6, 1> x;
  m66 P;
} filter;
v3 fixes[FIXES];
float process_noise, fix_noise;

void predict(Filter &f) {
  m66 F = m66::Identity();
  F.topRightCorner<3, 3>().diagonal().setConstant(DT);
  f.x = F * f.x;
  f.P = F * f.P * F.transpose();
  f.P.diagonal().tail<3>().array() += process_noise;
}

void correct(Filter &f, const v3 &z) {
  Mat<float, 3, 6> H = Mat<float, 3, 6>::Identity();
  Eigen::Matrix3f S = H * f.P * H.transpose() + Eigen::Matrix3f::Identity() * fix_noise;
  Mat<float, 6, 3> K = f.P * H.transpose() * S.inverse();
  f.x += K * (z - H * f.x);
  f.P -= K * (H * f.P);
}

extern "C" void setup(void) {
  seed = 16;
  process_noise = 0.3f, fix_noise = 0.5f;
  for (int n = 0; n < FIXES; n++)
    for (int i = 0; i < 3; i++) fixes[n](i) = 0.2 * n * (i + 1) + 0.1 * rnd();
}

extern "C" void step(void) {
  filter.x.setZero();
  filter.P.setConstant(0.1f);
  filter.P.diagonal().setOnes();
  for (const v3 &fix : fixes) {
    predict(filter);
    correct(filter, fix);
  }
}

extern "C" double checksum(void) { return weigh(filter.x) + weigh(filter.P); }
