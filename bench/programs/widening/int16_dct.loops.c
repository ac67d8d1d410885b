/* int16_dct.c in plain C. Each sum runs along two rows of memory. */
#include <stdint.h>
enum { N = 16, BLOCKS = 64 };
static uint32_t seed;
static int rnd(void) {
  seed = seed * 1664525u + 1013904223u;
  return (int)(seed >> 24) - 128;
}
int16_t basis[N][N], residual[BLOCKS][N][N], coefficient[BLOCKS][N][N];
void setup(void) {
  seed = 4;
  for (int j = 0; j < N; j++)
    for (int i = 0; i < N; i++)
      basis[i][j] = rnd() * 90 / 128;
  for (int b = 0; b < BLOCKS; b++)
    for (int j = 0; j < N; j++)
      for (int i = 0; i < N; i++)
        residual[b][j][i] = 2 * rnd();
}
static inline void pass(int16_t out[restrict N][N], int16_t in[restrict N][N], int shift) {
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++) {
      int v = 1 << (shift - 1);
      for (int k = 0; k < N; k++)
        v += basis[i][k] * in[j][k];
      v >>= shift;
      out[i][j] = v < -32768 ? -32768 : v > 32767 ? 32767 : v;
    }
}
void step(void) {
  for (int b = 0; b < BLOCKS; b++) {
    int16_t columns[N][N];
    pass(columns, residual[b], 3);
    pass(coefficient[b], columns, 10);
  }
}
double checksum(void) {
  double s = 0;
  for (int b = 0; b < BLOCKS; b++)
    for (int j = 0; j < N; j++)
      for (int i = 0; i < N; i++)
        s += (1 + i + 2 * j) * (coefficient[b][j][i] + 32768.0);
  return s;
}
