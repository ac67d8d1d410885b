/* The helpers of mat.hpp, as a C programmer has them: on column-major arrays of double. */
#pragma once
#include "plain.h"
#include <string.h>
/* Inlined, so that the sizes are constants. */
#define HELPER static inline __attribute__((always_inline))

HELPER void multiply(double *restrict c, const double *a, const double *b, int rows, int depth, int columns) {
  MULTIPLY(c, a, b, rows, depth, columns)
}

/* c = a * transpose(b) */
HELPER void multiply_transposed(double *restrict c, const double *a, const double *b, int rows, int depth,
                                int columns) {
  MULTIPLY_TRANSPOSED(c, a, b, rows, depth, columns)
}

HELPER void transpose(double *restrict t, const double *a, int rows, int columns) {
  for (int j = 0; j < columns; j++)
    for (int i = 0; i < rows; i++) t[i * columns + j] = a[j * rows + i];
}

/* y += scale * x */
HELPER void add_scaled(double *restrict y, const double *x, double scale, int count) {
  for (int i = 0; i < count; i++) y[i] += x[i] * scale;
}

HELPER double dot(const double *a, const double *b, int count) {
  double sum = 0;
  for (int i = 0; i < count; i++) sum += a[i] * b[i];
  return sum;
}

HELPER void add_to_diagonal(double *a, double value, int n) {
  for (int i = 0; i < n; i++) a[i * n + i] += value;
}

HELPER void set_diagonal(double *a, double value, int n) {
  memset(a, 0, n * n * sizeof *a);
  for (int i = 0; i < n; i++) a[i * n + i] = value;
}

/* p = (a + transpose(a)) / 2 */
HELPER void symmetrise(double *restrict p, const double *a, int n) {
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++) p[j * n + i] = (a[j * n + i] + a[i * n + j]) * 0.5;
}

HELPER void set_block3(double *restrict a, int rows, int top, int left, const double *block, double scale) {
  for (int j = 0; j < 3; j++)
    for (int i = 0; i < 3; i++) a[(left + j) * rows + top + i] = block[3 * j + i] * scale;
}

/* Overwrites b, which is n x columns, with the solution. */
HELPER void llt_solve(const double *a, double *restrict b, int n, int columns) {
  double l[n * n];
  memcpy(l, a, sizeof l);
  for (int j = 0; j < n; j++) {
    double d = l[j * n + j];
    for (int k = 0; k < j; k++) d -= l[k * n + j] * l[k * n + j];
    l[j * n + j] = d = sqrt(d);
    for (int i = j + 1; i < n; i++) {
      double s = l[j * n + i];
      for (int k = 0; k < j; k++) s -= l[k * n + i] * l[k * n + j];
      l[j * n + i] = s / d;
    }
  }
  for (double *x = b; x != b + n * columns; x += n) {
    for (int i = 0; i < n; i++) {
      double s = x[i];
      for (int k = 0; k < i; k++) s -= l[k * n + i] * x[k];
      x[i] = s / l[i * n + i];
    }
    for (int i = n - 1; i >= 0; i--) {
      double s = x[i];
      for (int k = i + 1; k < n; k++) s -= l[i * n + k] * x[k];
      x[i] = s / l[i * n + i];
    }
  }
}

HELPER void skew(double *restrict k, const double *v) {
  memcpy(k, (double[]){0, v[2], -v[1], -v[2], 0, v[0], v[1], -v[0], 0}, 9 * sizeof *k);
}

HELPER void exp_so3(double *restrict r, const double *w) {
  double angle = sqrt(dot(w, w, 3)) + 1e-12, scale = 1 / angle, k[9], kk[9];
  skew(k, (double[]){w[0] * scale, w[1] * scale, w[2] * scale});
  multiply(kk, k, k, 3, 3, 3);
  set_diagonal(r, 1, 3);
  add_scaled(r, k, sin(angle), 9);
  add_scaled(r, kk, 1 - cos(angle), 9);
}

HELPER void randomise(double *a, double scale, int count) {
  for (int i = 0; i < count; i++) a[i] = scale * rnd();
}

HELPER double weigh(const double *a, int count) {
  double sum = 0;
  for (int i = 0; i < count; i++) sum += (1 + i) * fabs(a[i]);
  return sum;
}
