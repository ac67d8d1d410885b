/* Ridge regression of 3 responses on 10 features over 36 samples: the normal
 * equations, solved by a Cholesky factorisation written with subscripts. */
#include <math.h>
#include <stdint.h>

enum { SAMPLES = 36, FEATURES = 10, RESPONSES = 3 };

typedef double Design __attribute__((matrix_type(SAMPLES, FEATURES)));
typedef double Targets __attribute__((matrix_type(SAMPLES, RESPONSES)));
typedef double Gram __attribute__((matrix_type(FEATURES, FEATURES)));
typedef double Weights __attribute__((matrix_type(FEATURES, RESPONSES)));
typedef double Scatter __attribute__((matrix_type(RESPONSES, RESPONSES)));

#define T(m) __builtin_matrix_transpose(m)

Design X;
Targets Y;
double ridge;

Weights weights;
Scatter residual_covariance;

static uint32_t seed;

/* Uniform in [-1, 1). */
static double rnd(void) {
  seed = seed * 1664525u + 1013904223u;
  return (double)(seed >> 8) / 8388608 - 1;
}

/* Overwrites the lower triangle with its factor. */
static void cholesky(Gram *g) {
  for (int i = 0; i < FEATURES; i++)
    for (int j = 0; j <= i; j++) {
      double sum = (*g)[i][j];
      for (int k = 0; k < j; k++)
        sum -= (*g)[i][k] * (*g)[j][k];
      (*g)[i][j] = i == j ? sqrt(sum) : sum / (*g)[j][j];
    }
}

static Weights solve(Gram L, Weights b) {
  for (int r = 0; r < RESPONSES; r++) {
    for (int i = 0; i < FEATURES; i++) {
      for (int k = 0; k < i; k++)
        b[i][r] -= L[i][k] * b[k][r];
      b[i][r] /= L[i][i];
    }
    for (int i = FEATURES - 1; i >= 0; i--) {
      for (int k = i + 1; k < FEATURES; k++)
        b[i][r] -= L[k][i] * b[k][r];
      b[i][r] /= L[i][i];
    }
  }
  return b;
}

void setup(void) {
  seed = 23;
  ridge = 0.05;
  for (int i = 0; i < SAMPLES; i++) {
    for (int j = 0; j < FEATURES; j++)
      X[i][j] = j == 0 ? 1 : rnd();
    for (int r = 0; r < RESPONSES; r++)
      Y[i][r] = 2 * X[i][r + 1] - X[i][r + 4] + 0.3 * rnd();
  }
}

void step(void) {
  Gram gram = T(X) * X;
  for (int i = 0; i < FEATURES; i++)
    gram[i][i] += ridge;
  cholesky(&gram);
  weights = solve(gram, T(X) * Y);
  Targets residual = Y - X * weights;
  residual_covariance = T(residual) * residual / (double)(SAMPLES - FEATURES);
}

double checksum(void) {
  double sum = 0;
  for (int r = 0; r < RESPONSES; r++) {
    for (int i = 0; i < FEATURES; i++)
      sum += (i * RESPONSES + r + 1) * fabs(weights[i][r]);
    for (int i = 0; i < RESPONSES; i++)
      sum += (i * RESPONSES + r + 1) * 100 * fabs(residual_covariance[i][r]);
  }
  return sum;
}
