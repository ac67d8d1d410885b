/* uint8_mlp.c in plain C. Each sum runs along two rows of memory. */
#include <stdint.h>
enum { IN = 90, HIDDEN = 48, OUT = 10, N = 24, BATCHES = 8 };
static uint32_t seed;
static int rnd(void) {
  seed = seed * 1664525u + 1013904223u;
  return (int)(seed >> 24) - 128;
}
int8_t first[HIDDEN][IN], second[OUT][HIDDEN];
int32_t bias[HIDDEN], scale[HIDDEN];
uint8_t input[BATCHES][N][IN];
int32_t output[BATCHES][N][OUT];
void setup(void) {
  seed = 7;
  for (int i = 0; i < HIDDEN; i++) {
    bias[i] = 100 * rnd();
    scale[i] = 200 + rnd();
    for (int k = 0; k < IN; k++)
      first[i][k] = rnd();
    for (int o = 0; o < OUT; o++)
      second[o][i] = rnd();
  }
  for (int b = 0; b < BATCHES; b++)
    for (int j = 0; j < N; j++)
      for (int k = 0; k < IN; k++)
        input[b][j][k] = rnd() + 128;
}
void step(void) {
  for (int b = 0; b < BATCHES; b++)
    for (int j = 0; j < N; j++) {
      uint8_t hidden[HIDDEN];
      for (int i = 0; i < HIDDEN; i++) {
        int v = bias[i];
        for (int k = 0; k < IN; k++)
          v += first[i][k] * input[b][j][k];
        v = v * scale[i] >> 17;
        hidden[i] = v < 0 ? 0 : v > 255 ? 255 : v;
      }
      for (int o = 0; o < OUT; o++) {
        int v = 0;
        for (int k = 0; k < HIDDEN; k++)
          v += second[o][k] * hidden[k];
        output[b][j][o] = v;
      }
    }
}
double checksum(void) {
  double s = 0;
  for (int b = 0; b < BATCHES; b++)
    for (int j = 0; j < N; j++)
      for (int o = 0; o < OUT; o++)
        s += (1.0 + o + j) * output[b][j][o] * output[b][j][o];
  return s;
}
