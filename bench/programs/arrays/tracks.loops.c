/* Plain C twin of tracks.c. */
#include "../plain.h"
#ifndef COUNT
#define COUNT 512
#endif
typedef struct {
  int id, is_seen;
  double x[4], P[16], z[2];
} Track;
Track *tracks;
long count;
double F[16], Q[16], H[8], R[4];

void setup(void) {
  seed = 7;
  count = COUNT;
  tracks = realloc(tracks, COUNT * sizeof *tracks);
  for (int j = 0; j < 4; j++)
    for (int i = 0; i < 4; i++) {
      F[4 * j + i] = 0.9 * (i == j) + 0.02 * rnd();
      Q[4 * j + i] = 0.1 * (i == j);
      if (i < 2) H[2 * j + i] = (i == j) + 0.1 * rnd();
    }
  R[0] = R[3] = 0.5;
  for (Track *t = tracks; t != tracks + COUNT; t++) {
    t->is_seen = rnd() > -0.8;
    for (int i = 0; i < 16; i++) t->P[i] = Q[i];
    for (int i = 0; i < 4; i++) t->x[i] = rnd();
    for (int i = 0; i < 2; i++) t->z[i] = rnd();
  }
}

void step(void) {
  for (Track *t = tracks, *end = tracks + count; t != end; t++) {
    double x[4], FP[16], P[16];
    MULTIPLY(x, F, t->x, 4, 4, 1)
    MULTIPLY(FP, F, t->P, 4, 4, 4)
    MULTIPLY_TRANSPOSED(P, FP, F, 4, 4, 4)
    for (int i = 0; i < 16; i++) P[i] += Q[i];
    if (t->is_seen) {
      double PHt[8], S[4], K[8], y[2], dx[4], HP[8], dP[16];
      MULTIPLY_TRANSPOSED(PHt, P, H, 4, 4, 2)
      MULTIPLY(S, H, PHt, 2, 4, 2)
      for (int i = 0; i < 4; i++) S[i] += R[i];
      double scale = 1 / (S[0] * S[3] - S[2] * S[1]);
      double inverse[] = {S[3] * scale, -S[1] * scale, -S[2] * scale, S[0] * scale};
      MULTIPLY(K, PHt, inverse, 4, 2, 2)
      MULTIPLY(y, H, x, 2, 4, 1)
      for (int i = 0; i < 2; i++) y[i] = t->z[i] - y[i];
      MULTIPLY(dx, K, y, 4, 2, 1)
      MULTIPLY(HP, H, P, 2, 4, 4)
      MULTIPLY(dP, K, HP, 4, 2, 4)
      for (int i = 0; i < 4; i++) x[i] += dx[i];
      for (int i = 0; i < 16; i++) P[i] -= dP[i];
    }
    for (int i = 0; i < 4; i++) t->x[i] = x[i];
    for (int i = 0; i < 16; i++) t->P[i] = P[i];
  }
}

double checksum(void) {
  double sum = 0;
  for (int n = 0; n < COUNT; n++)
    for (int i = 0; i < 4; i++) sum += (i + 1) * (fabs(tracks[n].x[i]) + fabs(tracks[n].P[4 + i]));
  return sum;
}
