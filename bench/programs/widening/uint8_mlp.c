/* A quantised network of two layers: uint8 activations, int8 weights, and a bias and a scale for each
 * output. 90 inputs, 48 hidden units, 10 outputs, 8 batches of 24. */
#include <stdint.h>
enum { IN = 90, HIDDEN = 48, OUT = 10, N = 24, BATCHES = 8 };
static uint32_t seed;
static int rnd(void) {
  seed = seed * 1664525u + 1013904223u;
  return (int)(seed >> 24) - 128;
}
#define MATRIX(type, rows, columns) type __attribute__((matrix_type(rows, columns)))
typedef MATRIX(int8_t, HIDDEN, IN) First8;
typedef MATRIX(int32_t, HIDDEN, IN) First32;
typedef MATRIX(int8_t, OUT, HIDDEN) Second8;
typedef MATRIX(int32_t, OUT, HIDDEN) Second32;
typedef MATRIX(uint8_t, IN, N) Input8;
typedef MATRIX(int32_t, IN, N) Input32;
typedef MATRIX(uint8_t, HIDDEN, N) Hidden8;
typedef MATRIX(int32_t, HIDDEN, N) Hidden32;
typedef MATRIX(int32_t, OUT, N) Output32;
First8 first;
Second8 second;
int32_t bias[HIDDEN], scale[HIDDEN];
Input8 input[BATCHES];
Output32 output[BATCHES];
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
        input[b][k][j] = rnd() + 128;
}
void step(void) {
  for (int b = 0; b < BATCHES; b++) {
    Hidden32 sums = (First32)first * (Input32)input[b];
    Hidden8 hidden;
    for (int j = 0; j < N; j++)
      for (int i = 0; i < HIDDEN; i++) {
        int v = (sums[i][j] + bias[i]) * scale[i] >> 17;
        hidden[i][j] = v < 0 ? 0 : v > 255 ? 255 : v;
      }
    output[b] = (Second32)second * (Hidden32)hidden;
  }
}
double checksum(void) {
  double s = 0;
  for (int b = 0; b < BATCHES; b++)
    for (int j = 0; j < N; j++)
      for (int o = 0; o < OUT; o++)
        s += (1.0 + o + j) * output[b][o][j] * output[b][o][j];
  return s;
}
