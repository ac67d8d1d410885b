/* Plain C twin of velocity6.c. */
#include "../plain.h"
#define DT 0.1f
enum { FIXES = 16 };
static const float F[36] = {[0] = 1, [7] = 1, [14] = 1, [18] = DT, [21] = 1, [25] = DT, [28] = 1, [32] = DT, [35] = 1};
struct filter {
  float x[6], P[36];
} filter;
float fixes[FIXES][3], process_noise, fix_noise;

void predict(struct filter *f) {
  float x[6], FP[36];
  MULTIPLY(x, F, f->x, 6, 6, 1)
  MULTIPLY(FP, F, f->P, 6, 6, 6)
  MULTIPLY_TRANSPOSED(f->P, FP, F, 6, 6, 6)
  for (int i = 0; i < 6; i++) f->x[i] = x[i];
  for (int i = 3; i < 6; i++) f->P[7 * i] += process_noise;
}

void correct(struct filter *f, const float *z) {
  float H[18] = {0}, HP[18], PHt[18], S[9], inverse[9], K[18], y[3], dx[6], dP[36];
  for (int i = 0; i < 3; i++) H[4 * i] = 1;
  MULTIPLY(HP, H, f->P, 3, 6, 6)
  MULTIPLY_TRANSPOSED(S, HP, H, 3, 6, 3)
  for (int i = 0; i < 3; i++) S[4 * i] += fix_noise;
  for (int i = 0; i < 3; i++)
    for (int j = 0; j < 3; j++)
      inverse[3 * i + j] = S[(i + 1) % 3 + (j + 1) % 3 * 3] * S[(i + 2) % 3 + (j + 2) % 3 * 3] -
                           S[(i + 1) % 3 + (j + 2) % 3 * 3] * S[(i + 2) % 3 + (j + 1) % 3 * 3];
  float scale = 1 / (S[0] * inverse[0] + S[3] * inverse[1] + S[6] * inverse[2]);
  for (int i = 0; i < 9; i++) inverse[i] *= scale;
  MULTIPLY_TRANSPOSED(PHt, f->P, H, 6, 6, 3)
  MULTIPLY(K, PHt, inverse, 6, 3, 3)
  MULTIPLY(y, H, f->x, 3, 6, 1)
  for (int i = 0; i < 3; i++) y[i] = z[i] - y[i];
  MULTIPLY(dx, K, y, 6, 3, 1)
  MULTIPLY(dP, K, HP, 6, 3, 6)
  for (int i = 0; i < 6; i++) f->x[i] += dx[i];
  for (int i = 0; i < 36; i++) f->P[i] -= dP[i];
}

void setup(void) {
  seed = 16;
  process_noise = 0.3f, fix_noise = 0.5f;
  for (int n = 0; n < FIXES; n++)
    for (int i = 0; i < 3; i++) fixes[n][i] = 0.2 * n * (i + 1) + 0.1 * rnd();
}

void step(void) {
  for (int i = 0; i < 6; i++) {
    filter.x[i] = 0;
    for (int j = 0; j < 6; j++) filter.P[6 * j + i] = i == j ? 1 : 0.1f;
  }
  for (int n = 0; n < FIXES; n++) {
    predict(&filter);
    correct(&filter, fixes[n]);
  }
}

double checksum(void) {
  double sum = 0;
  for (int i = 0; i < 6; i++) sum += (1 + i) * fabs(filter.x[i]);
  for (int i = 0; i < 36; i++) sum += (1 + i) * fabs(filter.P[i]);
  return sum;
}
