/* The residual path of a video encoder, on 8-bit frames in 8x8 blocks: subtract
 * the prediction, apply a 16-bit Hadamard transform, quantise, and reconstruct
 * the frame as the decoder will see it. */
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

enum { N = 8, WIDTH = 64, HEIGHT = 32, PITCH = 80 };

typedef uint8_t Pixels __attribute__((matrix_type(N, N)));
typedef int16_t Block __attribute__((matrix_type(N, N)));
typedef int32_t WideBlock __attribute__((matrix_type(N, N)));

uint8_t source[HEIGHT * PITCH], prediction[HEIGHT * PITCH];
size_t pitch;
Block basis, step_size, reciprocal;

Block levels[HEIGHT / N][WIDTH / N];
uint8_t reconstruction[HEIGHT * PITCH];
int cost;

static uint32_t seed;

static int rnd(int n) {
  seed = seed * 1664525u + 1013904223u;
  return (seed >> 16) % n;
}

static Block load_block(const uint8_t *origin) {
  return (Block)__builtin_matrix_column_major_load(origin, N, N, pitch);
}

static uint8_t clamp(int value) { return value < 0 ? 0 : value > 255 ? 255 : value; }

static void code_block(size_t at, Block *level) {
  Block predicted = load_block(prediction + at);
  Block coefficients = basis * (load_block(source + at) - predicted) * __builtin_matrix_transpose(basis);

  WideBlock restored;
  for (int j = 0; j < N; j++)
    for (int i = 0; i < N; i++) {
      int q = (coefficients[i][j] * reciprocal[i][j] + (1 << 13)) >> 14;
      (*level)[i][j] = q;
      restored[i][j] = q * step_size[i][j];
      cost += abs(q);
    }

  WideBlock wide = (WideBlock)basis;
  WideBlock decoded = (__builtin_matrix_transpose(wide) * restored * wide) / (N * N) + (WideBlock)predicted;
  Pixels out;
  for (int j = 0; j < N; j++)
    for (int i = 0; i < N; i++)
      out[i][j] = clamp(decoded[i][j]);
  __builtin_matrix_column_major_store(out, reconstruction + at, pitch);
}

void setup(void) {
  seed = 24;
  pitch = PITCH;
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++) {
      basis[i][j] = __builtin_parity(i & j) ? -1 : 1;
      step_size[i][j] = 24 + 6 * i + 4 * j;
      reciprocal[i][j] = (1 << 14) / step_size[i][j];
    }
  for (int i = 0; i < HEIGHT * PITCH; i++) {
    source[i] = rnd(256);
    prediction[i] = clamp(source[i] + rnd(61) - 30);
    reconstruction[i] = 0;
  }
}

void step(void) {
  cost = 0;
  for (int y = 0; y < HEIGHT; y += N)
    for (int x = 0; x < WIDTH; x += N)
      code_block(y * pitch + x, &levels[y / N][x / N]);
}

double checksum(void) {
  double sum = cost;
  for (int i = 0; i < HEIGHT * PITCH; i++)
    sum += (i % 83 + 1) * reconstruction[i];
  for (int y = 0; y < HEIGHT; y++)
    for (int x = 0; x < WIDTH; x++)
      sum += ((y * WIDTH + x) % 59 + 1) * levels[y / N][x / N][y % N][x % N];
  return sum;
}
