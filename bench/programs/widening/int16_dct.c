/* A video codec's forward transform: 16-bit residuals and a constant basis, 32-bit sums, and a rounding
 * shift back to 16 bits after each of the two passes. 64 blocks of 16x16. */
#include <stdint.h>
enum { N = 16, BLOCKS = 64 };
static uint32_t seed;
static int rnd(void) {
  seed = seed * 1664525u + 1013904223u;
  return (int)(seed >> 24) - 128;
}
typedef int16_t M16 __attribute__((matrix_type(N, N)));
typedef int32_t M32 __attribute__((matrix_type(N, N)));
M16 basis, residual[BLOCKS], coefficient[BLOCKS];
void setup(void) {
  seed = 4;
  for (int j = 0; j < N; j++)
    for (int i = 0; i < N; i++)
      basis[i][j] = rnd() * 90 / 128;
  for (int b = 0; b < BLOCKS; b++)
    for (int j = 0; j < N; j++)
      for (int i = 0; i < N; i++)
        residual[b][i][j] = 2 * rnd();
}
static inline M16 rounded(M32 sums, int shift) {
  M16 result;
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++) {
      int v = (sums[i][j] + (1 << (shift - 1))) >> shift;
      result[i][j] = v < -32768 ? -32768 : v > 32767 ? 32767 : v;
    }
  return result;
}
void step(void) {
  M32 t = (M32)basis;
  for (int b = 0; b < BLOCKS; b++) {
    M16 columns = rounded(t * (M32)residual[b], 3);
    coefficient[b] = rounded((M32)columns * __builtin_matrix_transpose(t), 10);
  }
}
double checksum(void) {
  double s = 0;
  for (int b = 0; b < BLOCKS; b++)
    for (int j = 0; j < N; j++)
      for (int i = 0; i < N; i++)
        s += (1 + i + 2 * j) * (coefficient[b][i][j] + 32768.0);
  return s;
}
