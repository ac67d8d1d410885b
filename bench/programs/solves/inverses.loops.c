/* Plain C twin of inverses.cpp, with each row contiguous. */
#include "../dense.h"
enum { ITEMS = 4 };
#define BATCH(N) struct { float matrices[ITEMS][N][N], inverses[ITEMS][N][N]; int singular; }
BATCH(3) small;
BATCH(5) medium;
BATCH(8) large;

HELPER void swap_rows(int n, float m[n][n], int first, int second) {
  for (int col = 0; col < n; ++col) {
    const float held = m[first][col];
    m[first][col] = m[second][col];
    m[second][col] = held;
  }
}

HELPER int invert(int n, float matrix[n][n], float result[restrict n][n]) {
  float m[n][n];
  memcpy(m, matrix, sizeof m);
  for (int row = 0; row < n; ++row)
    for (int col = 0; col < n; ++col) result[row][col] = row == col ? 1.0f : 0.0f;
  for (int step = 0; step < n; ++step) {
    int pivot = step;
    for (int row = step + 1; row < n; ++row)
      if (fabsf(m[row][step]) > fabsf(m[pivot][step])) pivot = row;
    if (m[pivot][step] == 0.0f) return 0;
    swap_rows(n, m, step, pivot);
    swap_rows(n, result, step, pivot);
    const float scale = 1.0f / m[step][step];
    for (int col = 0; col < n; ++col) {
      m[step][col] *= scale;
      result[step][col] *= scale;
    }
    for (int row = 0; row < n; ++row) {
      if (row == step) continue;
      const float factor = m[row][step];
      for (int col = 0; col < n; ++col) {
        m[row][col] -= factor * m[step][col];
        result[row][col] -= factor * result[step][col];
      }
    }
  }
  return 1;
}

static void fill(int n, float matrices[][n][n]) {
  for (int item = 0; item < ITEMS; ++item)
    for (int row = 0; row < n; ++row)
      for (int col = 0; col < n; ++col) matrices[item][row][col] = rnd() + (col == (row + item) % n ? n : 0);
}

HELPER int invert_all(int n, float matrices[][n][n], float inverses[][n][n]) {
  int singular = 0;
  for (int item = 0; item < ITEMS; ++item) singular += !invert(n, matrices[item], inverses[item]);
  return singular;
}

static double weight(int n, float inverses[][n][n]) {
  double sum = 0;
  for (int item = 0; item < ITEMS; ++item)
    for (int row = 0; row < n; ++row)
      for (int col = 0; col < n; ++col) sum += (1 + row + col * n) * fabs(inverses[item][row][col]);
  return sum;
}

void setup(void) {
  seed = 15;
  fill(3, small.matrices);
  fill(5, medium.matrices);
  fill(8, large.matrices);
}

void step(void) {
  small.singular = invert_all(3, small.matrices, small.inverses);
  medium.singular = invert_all(5, medium.matrices, medium.inverses);
  large.singular = invert_all(8, large.matrices, large.inverses);
}

double checksum(void) {
  int singular = small.singular + medium.singular + large.singular;
  return singular + weight(3, small.inverses) + weight(5, medium.inverses) + weight(8, large.inverses);
}
