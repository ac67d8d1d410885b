/* Whitens a block of samples, all on globals: a right-looking Cholesky factorisation of their covariance, a
 * triangular solve with many right-hand sides, and a soft clip of each element. */
#include "../plain.h"
#define CHANNELS 24
#define SAMPLES 16
typedef float square_t __attribute__((matrix_type(CHANNELS, CHANNELS)));
typedef float block_t __attribute__((matrix_type(CHANNELS, SAMPLES)));
square_t covariance, chol;
block_t input, output;

static void factorise(void) {
  int i, j, k;
  for (k = 0; k < CHANNELS; ++k) {
    float root = sqrtf(chol[k][k]);
    chol[k][k] = root;
    for (i = k + 1; i < CHANNELS; ++i) chol[i][k] /= root;
    for (j = k + 1; j < CHANNELS; ++j)
      for (i = j; i < CHANNELS; ++i) chol[i][j] -= chol[i][k] * chol[j][k];
  }
}

static void substitute(void) {
  int i, k, s;
  for (s = 0; s < SAMPLES; ++s)
    for (k = 0; k < CHANNELS; ++k) {
      float x = output[k][s] / chol[k][k];
      output[k][s] = x;
      for (i = k + 1; i < CHANNELS; ++i) output[i][s] -= chol[i][k] * x;
    }
}

void setup(void) {
  seed = 12;
  for (int i = 0; i < CHANNELS; ++i) {
    for (int j = 0; j < i; ++j) covariance[i][j] = covariance[j][i] = 0.1 * rnd();
    covariance[i][i] = 2;
    for (int s = 0; s < SAMPLES; ++s) input[i][s] = rnd();
  }
}

void step(void) {
  chol = covariance;
  output = input;
  factorise();
  substitute();
  for (int s = 0; s < SAMPLES; ++s)
    for (int i = 0; i < CHANNELS; ++i) output[i][s] /= 1 + fabsf(output[i][s]);
}

double checksum(void) {
  double sum = 0;
  for (int s = 0; s < SAMPLES; ++s)
    for (int i = 0; i < CHANNELS; ++i) sum += (1 + i + s * CHANNELS) * fabs(output[i][s]);
  return sum;
}
