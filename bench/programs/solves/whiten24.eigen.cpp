// Eigen twin of whiten24.c.
#include "../mat_eigen.hpp"
constexpr int CHANNELS = 24, SAMPLES = 16;
Mat<float, CHANNELS, CHANNELS> covariance;
Mat<float, CHANNELS, SAMPLES> input, output;

extern "C" void setup(void) {
  seed = 12;
  for (int i = 0; i < CHANNELS; ++i) {
    for (int j = 0; j < i; ++j) covariance(i, j) = covariance(j, i) = 0.1 * rnd();
    covariance(i, i) = 2;
    for (int s = 0; s < SAMPLES; ++s) input(i, s) = rnd();
  }
}

extern "C" void step(void) {
  output = covariance.llt().matrixL().solve(input);
  output.array() /= 1 + output.array().abs();
}

extern "C" double checksum(void) { return weigh(output); }
