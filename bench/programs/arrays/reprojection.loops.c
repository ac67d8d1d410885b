/* Plain C twin of reprojection.c. */
#include "../plain.h"
#ifndef COUNT
#define COUNT 1000
#endif
typedef struct {
  float point[3], pixel[2], weight;
} Observation;
Observation *observations;
int count;
float rotation[9], hessian[9], shift[3], gradient[3];

static int accumulate(const Observation *seen, int n) {
  float H[9] = {0}, g[3] = {0};
  for (const Observation *each = seen; each < seen + n; each++) {
    if (each->weight < 0) return 0;
    float p[3], error[2], projection[6], J[6], Jt[6], JtJ[9], Jte[3];
    MULTIPLY(p, rotation, each->point, 3, 3, 1)
    for (int i = 0; i < 3; i++) p[i] += shift[i];
    if (p[2] < 2.2f) continue;
    float depth = 1 / p[2];
    for (int k = 0; k < 2; k++) {
      error[k] = each->pixel[k] - p[k] * depth;
      projection[3 * k] = depth, projection[2 - k] = 0, projection[4 + k] = -p[k] * depth * depth;
    }
    MULTIPLY(J, projection, rotation, 2, 3, 3)
    for (int i = 0; i < 6; i++) Jt[i] = J[i % 3 * 2 + i / 3];
    MULTIPLY(JtJ, Jt, J, 3, 2, 3)
    MULTIPLY(Jte, Jt, error, 3, 2, 1)
    for (int i = 0; i < 9; i++) H[i] += JtJ[i] * each->weight;
    for (int i = 0; i < 3; i++) g[i] += Jte[i] * each->weight;
  }
  for (int i = 0; i < 9; i++) hessian[i] = H[i];
  for (int i = 0; i < 3; i++) gradient[i] = g[i];
  return 1;
}

void setup(void) {
  seed = 9;
  count = COUNT;
  observations = realloc(observations, COUNT * sizeof *observations);
  for (int i = 0; i < 9; i++) rotation[i] = (i % 4 == 0) + 0.1 * rnd();
  shift[2] = 3;
  for (int n = 0; n < COUNT; n++) {
    for (int i = 0; i < 3; i++) observations[n].point[i] = rnd();
    for (int i = 0; i < 2; i++) observations[n].pixel[i] = rnd();
    observations[n].weight = 1 + rnd();
  }
}

void step(void) { accumulate(observations, count); }

double checksum(void) { return fabs(hessian[0]) + fabs(hessian[7]) + hessian[8] + fabs(gradient[1]); }
