/* Least-squares fits by Householder QR. The right-hand side is the last column, and matrices go by value. */
#include "../plain.h"
enum { M = 20, N = 6, FITS = 4 };
typedef double system_t __attribute__((matrix_type(M, N + 1)));
typedef double fit_t __attribute__((matrix_type(N, 1)));
system_t systems[FITS];
fit_t fits[FITS];

static system_t triangulate(system_t a) {
  for (size_t k = 0; k < N; k++) {
    double norm = 0;
    for (size_t i = k; i < M; i++) norm += a[i][k] * a[i][k];
    if (norm == 0) continue;
    double alpha = a[k][k] > 0 ? -sqrt(norm) : sqrt(norm);
    a[k][k] -= alpha;
    double beta = 1 / (alpha * a[k][k]);
    for (size_t j = k + 1; j <= N; j++) {
      double s = 0;
      for (size_t i = k; i < M; i++) s += a[i][k] * a[i][j];
      s *= beta;
      for (size_t i = k; i < M; i++) a[i][j] += s * a[i][k];
    }
    a[k][k] = alpha;
  }
  return a;
}

static fit_t back_substitute(system_t r) {
  fit_t x;
  for (int i = N - 1; i >= 0; i--) {
    double s = r[i][N];
    for (int j = i + 1; j < N; j++) s -= r[i][j] * x[j][0];
    x[i][0] = s / r[i][i];
  }
  return x;
}

void setup(void) {
  seed = 14;
  for (int n = 0; n < FITS; n++)
    for (int j = 0; j <= N; j++)
      for (int i = 0; i < M; i++) systems[n][i][j] = rnd();
}

void step(void) {
  for (int n = 0; n < FITS; n++) fits[n] = back_substitute(triangulate(systems[n]));
}

double checksum(void) {
  double sum = 0;
  for (int n = 0; n < FITS; n++)
    for (int i = 0; i < N; i++) sum += (1 + i) * fabs(fits[n][i][0]);
  return sum;
}
