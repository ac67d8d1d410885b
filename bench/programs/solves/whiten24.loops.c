/* Plain C twin of whiten24.c, with each column contiguous. */
#include "../plain.h"
#include <string.h>
#define CHANNELS 24
#define SAMPLES 16
typedef float square_t[CHANNELS][CHANNELS];
typedef float block_t[SAMPLES][CHANNELS];
square_t covariance, chol;
block_t input, output;

static void factorise(void) {
  int i, j, k;
  for (k = 0; k < CHANNELS; ++k) {
    float root = sqrtf(chol[k][k]);
    chol[k][k] = root;
    for (i = k + 1; i < CHANNELS; ++i) chol[k][i] /= root;
    for (j = k + 1; j < CHANNELS; ++j)
      for (i = j; i < CHANNELS; ++i) chol[j][i] -= chol[k][i] * chol[k][j];
  }
}

static void substitute(void) {
  int i, k, s;
  for (s = 0; s < SAMPLES; ++s)
    for (k = 0; k < CHANNELS; ++k) {
      float x = output[s][k] / chol[k][k];
      output[s][k] = x;
      for (i = k + 1; i < CHANNELS; ++i) output[s][i] -= chol[k][i] * x;
    }
}

void setup(void) {
  seed = 12;
  for (int i = 0; i < CHANNELS; ++i) {
    for (int j = 0; j < i; ++j) covariance[j][i] = covariance[i][j] = 0.1 * rnd();
    covariance[i][i] = 2;
    for (int s = 0; s < SAMPLES; ++s) input[s][i] = rnd();
  }
}

void step(void) {
  memcpy(chol, covariance, sizeof chol);
  memcpy(output, input, sizeof output);
  factorise();
  substitute();
  for (int s = 0; s < SAMPLES; ++s)
    for (int i = 0; i < CHANNELS; ++i) output[s][i] /= 1 + fabsf(output[s][i]);
}

double checksum(void) {
  double sum = 0;
  for (int s = 0; s < SAMPLES; ++s)
    for (int i = 0; i < CHANNELS; ++i) sum += (1 + i + s * CHANNELS) * fabs(output[s][i]);
  return sum;
}
