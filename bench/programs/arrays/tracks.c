/* One Kalman step for each of many tracks, most of which have a measurement. Walks by pointer, in place. */
#include "../plain.h"
#ifndef COUNT
#define COUNT 512
#endif
#define MATRIX(name, rows, columns) typedef double name __attribute__((matrix_type(rows, columns)))
#define T __builtin_matrix_transpose
MATRIX(M44, 4, 4); MATRIX(M24, 2, 4); MATRIX(M42, 4, 2); MATRIX(M22, 2, 2); MATRIX(V4, 4, 1); MATRIX(V2, 2, 1);
typedef struct {
  int id, is_seen;
  V4 x;
  M44 P;
  V2 z;
} Track;
Track *tracks;
long count;
M44 F, Q;
M24 H;
M22 R;

void setup(void) {
  seed = 7;
  count = COUNT;
  tracks = realloc(tracks, COUNT * sizeof *tracks);
  for (int j = 0; j < 4; j++)
    for (int i = 0; i < 4; i++) {
      F[i][j] = 0.9 * (i == j) + 0.02 * rnd();
      Q[i][j] = 0.1 * (i == j);
      if (i < 2) H[i][j] = (i == j) + 0.1 * rnd();
    }
  R[0][0] = R[1][1] = 0.5;
  for (Track *t = tracks; t != tracks + COUNT; t++) {
    t->is_seen = rnd() > -0.8;
    t->P = Q;
    for (int i = 0; i < 4; i++) t->x[i][0] = rnd();
    for (int i = 0; i < 2; i++) t->z[i][0] = rnd();
  }
}

void step(void) {
  for (Track *t = tracks, *end = tracks + count; t != end; t++) {
    V4 x = F * t->x;
    M44 P = F * t->P * T(F) + Q;
    if (t->is_seen) {
      M42 PHt = P * T(H);
      M22 S = H * PHt + R, inverse;
      double scale = 1 / (S[0][0] * S[1][1] - S[0][1] * S[1][0]);
      inverse[0][0] = S[1][1] * scale, inverse[0][1] = -S[0][1] * scale;
      inverse[1][0] = -S[1][0] * scale, inverse[1][1] = S[0][0] * scale;
      M42 K = PHt * inverse;
      x += K * (t->z - H * x);
      P -= K * (H * P);
    }
    t->x = x;
    t->P = P;
  }
}

double checksum(void) {
  double sum = 0;
  for (int n = 0; n < COUNT; n++)
    for (int i = 0; i < 4; i++) sum += (i + 1) * (fabs(tracks[n].x[i][0]) + fabs(tracks[n].P[i][1]));
  return sum;
}
