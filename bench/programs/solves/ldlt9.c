/* Damped normal equations, as in Levenberg-Marquardt: LDL' by pointer, which gives up on a bad pivot. */
#include "../plain.h"
enum { N = 9, SYSTEMS = 8 };
typedef double mat __attribute__((matrix_type(N, N)));
typedef double vec __attribute__((matrix_type(N, 1)));
mat hessian[SYSTEMS];
vec gradient[SYSTEMS], delta[SYSTEMS];
double damping;

static int factor(const mat *a, double lambda, mat *l, vec *d) {
  for (int j = 0; j < N; j++) {
    double pivot = (*a)[j][j] + lambda;
    for (int k = 0; k < j; k++) pivot -= (*l)[j][k] * (*l)[j][k] * (*d)[k][0];
    if (pivot <= 0) return 0;
    (*d)[j][0] = pivot;
    for (int i = j + 1; i < N; i++) {
      double sum = (*a)[i][j];
      for (int k = 0; k < j; k++) sum -= (*l)[i][k] * (*l)[j][k] * (*d)[k][0];
      (*l)[i][j] = sum / pivot;
    }
  }
  return 1;
}

static void solve(const mat *l, const vec *d, vec *x) {
  for (int i = 1; i < N; i++)
    for (int k = 0; k < i; k++) (*x)[i][0] -= (*l)[i][k] * (*x)[k][0];
  for (int i = 0; i < N; i++) (*x)[i][0] /= (*d)[i][0];
  for (int i = N - 2; i >= 0; i--)
    for (int k = i + 1; k < N; k++) (*x)[i][0] -= (*l)[k][i] * (*x)[k][0];
}

void setup(void) {
  seed = 11;
  damping = 0.01;
  for (int n = 0; n < SYSTEMS; n++)
    for (int i = 0; i < N; i++) {
      for (int j = 0; j < i; j++) hessian[n][i][j] = hessian[n][j][i] = rnd();
      hessian[n][i][i] = n == 5 && i == 6 ? -N : N;
      gradient[n][i][0] = rnd();
    }
}

void step(void) {
  for (int n = 0; n < SYSTEMS; n++) {
    mat l;
    vec d;
    delta[n] = gradient[n];
    if (factor(&hessian[n], damping, &l, &d)) solve(&l, &d, &delta[n]);
  }
}

double checksum(void) {
  double sum = 0;
  for (int n = 0; n < SYSTEMS; n++)
    for (int i = 0; i < N; i++) sum += (1 + i + n) * fabs(delta[n][i][0]);
  return sum;
}
