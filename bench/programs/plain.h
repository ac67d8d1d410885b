/* What the plain C twins share: column-major products as loops, and the programs' random numbers. */
#pragma once
#include <math.h>
#include <stdint.h>
#include <stdlib.h>

static uint32_t seed;

/* Uniform in [-1, 1). */
static double rnd(void) {
  seed = seed * 1664525u + 1013904223u;
  return (double)(seed >> 8) / 8388608 - 1;
}

/* c = a * b, where a is ROWS x DEPTH and the element (k, j) of b is the expression B. */
#define PRODUCT(c, a, B, ROWS, DEPTH, COLUMNS)                                                              \
  for (int j = 0; j < COLUMNS; j++)                                                                         \
    for (int i = 0; i < ROWS; i++) {                                                                        \
      int k = 0;                                                                                            \
      c[j * ROWS + i] = a[i] * (B);                                                                         \
      for (k = 1; k < DEPTH; k++)                                                                           \
        c[j * ROWS + i] += a[k * ROWS + i] * (B);                                                           \
    }
#define MULTIPLY(c, a, b, ROWS, DEPTH, COLUMNS) PRODUCT(c, a, b[j * DEPTH + k], ROWS, DEPTH, COLUMNS)
#define MULTIPLY_TRANSPOSED(c, a, b, ROWS, DEPTH, COLUMNS) PRODUCT(c, a, b[k * COLUMNS + j], ROWS, DEPTH, COLUMNS)
