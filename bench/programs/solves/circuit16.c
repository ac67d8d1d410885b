/* Nodal analysis of a small circuit: LU with partial pivoting and a permutation array, written row by row
 * on a struct, and then one solve for each source. */
#include "../plain.h"
#include <stdbool.h>
enum { NODES = 16, SOURCES = 3, CIRCUITS = 4 };
typedef double Square __attribute__((matrix_type(NODES, NODES)));
typedef double Columns __attribute__((matrix_type(NODES, SOURCES)));
struct lu {
  Square a;
  int row_of[NODES];
};
Square conductance[CIRCUITS];
Columns currents, voltages;
unsigned tick;

bool lu_decompose(struct lu *f) {
  for (int r = 0; r < NODES; r++) f->row_of[r] = r;
  for (int c = 0; c < NODES; c++) {
    int best = c;
    double largest = 0;
    for (int r = c; r < NODES; r++) {
      double size = fabs(f->a[r][c]);
      if (size > largest) largest = size, best = r;
    }
    if (largest < 1e-12) return false;
    if (best != c) {
      int row = f->row_of[c];
      f->row_of[c] = f->row_of[best];
      f->row_of[best] = row;
      for (int k = 0; k < NODES; k++) {
        double held = f->a[c][k];
        f->a[c][k] = f->a[best][k];
        f->a[best][k] = held;
      }
    }
    for (int r = c + 1; r < NODES; r++) {
      double factor = f->a[r][c] / f->a[c][c];
      f->a[r][c] = factor;
      for (int k = c + 1; k < NODES; k++) f->a[r][k] -= factor * f->a[c][k];
    }
  }
  return true;
}

void lu_solve(const struct lu *f, const Columns *b, Columns *x) {
  for (int s = 0; s < SOURCES; s++) {
    for (int r = 0; r < NODES; r++) {
      double sum = (*b)[f->row_of[r]][s];
      for (int k = 0; k < r; k++) sum -= f->a[r][k] * (*x)[k][s];
      (*x)[r][s] = sum;
    }
    for (int r = NODES; r-- > 0;) {
      double sum = (*x)[r][s];
      for (int k = r + 1; k < NODES; k++) sum -= f->a[r][k] * (*x)[k][s];
      (*x)[r][s] = sum / f->a[r][r];
    }
  }
}

void setup(void) {
  seed = 13;
  tick = 0;
  for (int r = 0; r < NODES; r++) {
    for (int n = 0; n < CIRCUITS; n++)
      for (int c = 0; c < NODES; c++) conductance[n][r][c] = rnd();
    for (int s = 0; s < SOURCES; s++) currents[r][s] = rnd();
  }
}

void step(void) {
  struct lu f;
  f.a = conductance[tick++ % CIRCUITS];
  if (lu_decompose(&f)) lu_solve(&f, &currents, &voltages);
}

double checksum(void) {
  double sum = 0;
  for (int s = 0; s < SOURCES; s++)
    for (int r = 0; r < NODES; r++) sum += (1 + r + s * NODES) * fabs(voltages[r][s]);
  return sum;
}
