/* The normal equations of a camera's reprojection error. It gives up at a point whose weight is negative. */
#include "../plain.h"
#ifndef COUNT
#define COUNT 1000
#endif
#define MATRIX(name, rows, columns) typedef float name __attribute__((matrix_type(rows, columns)))
#define T __builtin_matrix_transpose
MATRIX(M33, 3, 3); MATRIX(M23, 2, 3); MATRIX(V3, 3, 1); MATRIX(V2, 2, 1);
typedef struct {
  V3 point;
  V2 pixel;
  float weight;
} Observation;
Observation *observations;
int count;
M33 rotation, hessian;
V3 shift, gradient;

static int accumulate(const Observation *seen, int n) {
  M33 H = hessian * 0;
  V3 g = gradient * 0;
  for (int i = 0; i < n; i++) {
    if (seen[i].weight < 0) return 0;
    V3 p = rotation * seen[i].point + shift;
    if (p[2][0] < 2.2f) continue;
    float depth = 1 / p[2][0];
    V2 error = seen[i].pixel;
    M23 J;
    for (int k = 0; k < 2; k++) {
      error[k][0] -= p[k][0] * depth;
      J[k][k] = depth, J[k][1 - k] = 0, J[k][2] = -p[k][0] * depth * depth;
    }
    J = J * rotation;
    H += T(J) * J * seen[i].weight;
    g += T(J) * error * seen[i].weight;
  }
  hessian = H, gradient = g;
  return 1;
}

void setup(void) {
  seed = 9;
  count = COUNT;
  observations = realloc(observations, COUNT * sizeof *observations);
  for (int j = 0; j < 3; j++)
    for (int i = 0; i < 3; i++) rotation[i][j] = (i == j) + 0.1 * rnd();
  shift[2][0] = 3;
  for (int n = 0; n < COUNT; n++) {
    for (int i = 0; i < 3; i++) observations[n].point[i][0] = rnd();
    for (int i = 0; i < 2; i++) observations[n].pixel[i][0] = rnd();
    observations[n].weight = 1 + rnd();
  }
}

void step(void) { accumulate(observations, count); }

double checksum(void) { return fabs(hessian[0][0]) + fabs(hessian[1][2]) + hessian[2][2] + fabs(gradient[1][0]); }
