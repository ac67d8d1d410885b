/* Plain C twin of qr_fit.c, with each column contiguous. */
#include "../plain.h"
#include <string.h>
enum { M = 20, N = 6, FITS = 4 };
typedef double system_t[N + 1][M];
typedef double fit_t[N];
system_t systems[FITS];
fit_t fits[FITS];

static void triangulate(system_t a) {
  for (size_t k = 0; k < N; k++) {
    double norm = 0;
    for (size_t i = k; i < M; i++) norm += a[k][i] * a[k][i];
    if (norm == 0) continue;
    double alpha = a[k][k] > 0 ? -sqrt(norm) : sqrt(norm);
    a[k][k] -= alpha;
    double beta = 1 / (alpha * a[k][k]);
    for (size_t j = k + 1; j <= N; j++) {
      double s = 0;
      for (size_t i = k; i < M; i++) s += a[k][i] * a[j][i];
      s *= beta;
      for (size_t i = k; i < M; i++) a[j][i] += s * a[k][i];
    }
    a[k][k] = alpha;
  }
}

static void back_substitute(system_t r, fit_t x) {
  for (int i = N - 1; i >= 0; i--) {
    double s = r[N][i];
    for (int j = i + 1; j < N; j++) s -= r[j][i] * x[j];
    x[i] = s / r[i][i];
  }
}

void setup(void) {
  seed = 14;
  for (int n = 0; n < FITS; n++)
    for (int j = 0; j <= N; j++)
      for (int i = 0; i < M; i++) systems[n][j][i] = rnd();
}

void step(void) {
  for (int n = 0; n < FITS; n++) {
    system_t a;
    memcpy(a, systems[n], sizeof a);
    triangulate(a);
    back_substitute(a, fits[n]);
  }
}

double checksum(void) {
  double sum = 0;
  for (int n = 0; n < FITS; n++)
    for (int i = 0; i < N; i++) sum += (1 + i) * fabs(fits[n][i]);
  return sum;
}
