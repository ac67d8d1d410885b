/* Plain C twin of ldlt9.c, with each row contiguous. */
#include "../plain.h"
enum { N = 9, SYSTEMS = 8 };
typedef double mat[N][N];
typedef double vec[N];
mat hessian[SYSTEMS];
vec gradient[SYSTEMS], delta[SYSTEMS];
double damping;

static int factor(mat a, double lambda, mat l, vec d) {
  for (int j = 0; j < N; j++) {
    double pivot = a[j][j] + lambda;
    for (int k = 0; k < j; k++) pivot -= l[j][k] * l[j][k] * d[k];
    if (pivot <= 0) return 0;
    d[j] = pivot;
    for (int i = j + 1; i < N; i++) {
      double sum = a[i][j];
      for (int k = 0; k < j; k++) sum -= l[i][k] * l[j][k] * d[k];
      l[i][j] = sum / pivot;
    }
  }
  return 1;
}

static void solve(mat l, vec d, vec x) {
  for (int i = 1; i < N; i++)
    for (int k = 0; k < i; k++) x[i] -= l[i][k] * x[k];
  for (int i = 0; i < N; i++) x[i] /= d[i];
  for (int i = N - 2; i >= 0; i--)
    for (int k = i + 1; k < N; k++) x[i] -= l[k][i] * x[k];
}

void setup(void) {
  seed = 11;
  damping = 0.01;
  for (int n = 0; n < SYSTEMS; n++)
    for (int i = 0; i < N; i++) {
      for (int j = 0; j < i; j++) hessian[n][i][j] = hessian[n][j][i] = rnd();
      hessian[n][i][i] = n == 5 && i == 6 ? -N : N;
      gradient[n][i] = rnd();
    }
}

void step(void) {
  for (int n = 0; n < SYSTEMS; n++) {
    mat l;
    vec d;
    for (int i = 0; i < N; i++) delta[n][i] = gradient[n][i];
    if (factor(hessian[n], damping, l, d)) solve(l, d, delta[n]);
  }
}

double checksum(void) {
  double sum = 0;
  for (int n = 0; n < SYSTEMS; n++)
    for (int i = 0; i < N; i++) sum += (1 + i + n) * fabs(delta[n][i]);
  return sum;
}
