/* Plain C twin of solve12.cpp. */
#include "../dense.h"
enum { N = 12 };
double S6[8][36], S12[8][N * N], G12[8][N * N], b6[6], x6[6], b12[N], x12[N], y12[N];
unsigned tick;

static void lu_solve(const double *matrix, double *restrict b) {
  double a[N][N]; /* by column, then row */
  memcpy(a, matrix, sizeof a);
  for (int k = 0; k < N; k++) {
    int p = k;
    for (int i = k + 1; i < N; i++)
      if (fabs(a[k][i]) > fabs(a[k][p])) p = i;
    if (p != k) {
      double t;
      for (int j = 0; j < N; j++) t = a[j][k], a[j][k] = a[j][p], a[j][p] = t;
      t = b[k], b[k] = b[p], b[p] = t;
    }
    for (int i = k + 1; i < N; i++) {
      a[k][i] /= a[k][k];
      b[i] -= a[k][i] * b[k];
    }
    for (int j = k + 1; j < N; j++)
      for (int i = k + 1; i < N; i++) a[j][i] -= a[k][i] * a[j][k];
  }
  for (int i = N - 1; i >= 0; i--) {
    double s = b[i];
    for (int k = i + 1; k < N; k++) s -= a[k][i] * b[k];
    b[i] = s / a[i][i];
  }
}

void setup(void) {
  seed = 7;
  tick = 0;
  randomise(b6, 1, 6);
  randomise(b12, 1, N);
  for (int i = 0; i < 8; i++) {
    double g[36];
    randomise(g, 1, 36);
    multiply_transposed(S6[i], g, g, 6, 6, 6);
    add_to_diagonal(S6[i], 1, 6);
    randomise(G12[i], 1, N * N);
    multiply_transposed(S12[i], G12[i], G12[i], N, N, N);
    add_to_diagonal(S12[i], 1, N);
  }
}

void step(void) {
  unsigned i = tick++ % 8;
  memcpy(x6, b6, sizeof x6);
  llt_solve(S6[i], x6, 6, 1);
  memcpy(x12, b12, sizeof x12);
  llt_solve(S12[i], x12, N, 1);
  memcpy(y12, b12, sizeof y12);
  lu_solve(G12[i], y12);
}

double checksum(void) { return weigh(x6, 6) + weigh(x12, N) + weigh(y12, N); }
