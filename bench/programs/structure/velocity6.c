/* A constant-velocity Kalman filter in float, over a run of fixes. F is a constant table; H and the noise
 * start from memset. */
#include "../plain.h"
#include <string.h>
#define MATRIX(name, rows, columns) typedef float name __attribute__((matrix_type(rows, columns)))
#define T __builtin_matrix_transpose
#define DT 0.1f
MATRIX(m66, 6, 6); MATRIX(m36, 3, 6); MATRIX(m63, 6, 3); MATRIX(m33, 3, 3); MATRIX(v6, 6, 1); MATRIX(v3, 3, 1);
enum { FIXES = 16 };
static const float TRANSITION[36] = {[0] = 1, [7] = 1, [14] = 1, [18] = DT, [21] = 1, [25] = DT, [28] = 1, [32] = DT, [35] = 1};
struct filter {
  v6 x;
  m66 P;
} filter;
v3 fixes[FIXES];
float process_noise, fix_noise;

void predict(struct filter *f) {
  m66 F = __builtin_matrix_column_major_load(TRANSITION, 6, 6, 6), Q;
  memset(&Q, 0, sizeof Q);
  for (int i = 3; i < 6; i++) Q[i][i] = process_noise;
  f->x = F * f->x;
  f->P = F * f->P * T(F) + Q;
}

void correct(struct filter *f, const v3 *z) {
  m36 H;
  m33 R, adjugate;
  memset(&H, 0, sizeof H);
  memset(&R, 0, sizeof R);
  for (int i = 0; i < 3; i++) H[i][i] = 1, R[i][i] = fix_noise;
  m33 S = H * f->P * T(H) + R;
  for (int i = 0; i < 3; i++)
    for (int j = 0; j < 3; j++)
      adjugate[j][i] = S[(i + 1) % 3][(j + 1) % 3] * S[(i + 2) % 3][(j + 2) % 3] -
                       S[(i + 1) % 3][(j + 2) % 3] * S[(i + 2) % 3][(j + 1) % 3];
  float determinant = S[0][0] * adjugate[0][0] + S[0][1] * adjugate[1][0] + S[0][2] * adjugate[2][0];
  m63 K = f->P * T(H) * (adjugate * (1 / determinant));
  f->x += K * (*z - H * f->x);
  f->P -= K * (H * f->P);
}

void setup(void) {
  seed = 16;
  process_noise = 0.3f, fix_noise = 0.5f;
  for (int n = 0; n < FIXES; n++)
    for (int i = 0; i < 3; i++) fixes[n][i][0] = 0.2 * n * (i + 1) + 0.1 * rnd();
}

void step(void) {
  for (int i = 0; i < 6; i++) {
    filter.x[i][0] = 0;
    for (int j = 0; j < 6; j++) filter.P[i][j] = i == j ? 1 : 0.1f;
  }
  for (int n = 0; n < FIXES; n++) {
    predict(&filter);
    correct(&filter, &fixes[n]);
  }
}

double checksum(void) {
  double sum = 0;
  for (int i = 0; i < 6; i++) {
    sum += (1 + i) * fabs(filter.x[i][0]);
    for (int j = 0; j < 6; j++) sum += (1 + i + 6 * j) * fabs(filter.P[i][j]);
  }
  return sum;
}
