/* Plain C twin of tetrahedra.cpp. */
#include "../plain.h"
#ifndef COUNT
#define COUNT 1000
#endif
enum { NODES = COUNT / 4 + 16 };
typedef struct {
  int node[4];
  float rest_inverse[9], volume;
} Tetrahedron;
Tetrahedron *cells;
float (*position)[3], (*force)[3], mu, lambda;
long count;

void setup(void) {
  seed = 8;
  mu = 2, lambda = 3, count = COUNT;
  cells = realloc(cells, COUNT * sizeof *cells);
  position = realloc(position, NODES * sizeof *position);
  force = realloc(force, NODES * sizeof *force);
  for (int n = 0; n < NODES; n++)
    for (int i = 0; i < 3; i++) position[n][i] = rnd(), force[n][i] = 0;
  for (int c = 0; c < COUNT; c++) {
    for (int n = 0; n < 4; n++) cells[c].node[n] = c / 4 + 4 * n + (int)(2 + 2 * rnd());
    for (int i = 0; i < 9; i++) cells[c].rest_inverse[i] = rnd();
    cells[c].volume = 1.5 + rnd();
  }
}

void step(void) {
  for (const Tetrahedron *cell = cells; cell != cells + count; cell++) {
    float edges[9], F[9], Ft[9], E[9], S[9], FS[9], H[9], sum[3] = {0};
    for (int n = 0; n < 3; n++)
      for (int i = 0; i < 3; i++) edges[3 * n + i] = position[cell->node[n]][i] - position[cell->node[3]][i];
    MULTIPLY(F, edges, cell->rest_inverse, 3, 3, 3)
    for (int i = 0; i < 9; i++) Ft[i] = F[i % 3 * 3 + i / 3];
    MULTIPLY(E, Ft, F, 3, 3, 3)
    for (int i = 0; i < 9; i++) E[i] = (E[i] - (i % 4 == 0)) * 0.5f;
    for (int i = 0; i < 9; i++) S[i] = E[i] * (2 * mu) + (i % 4 == 0 ? lambda * (E[0] + E[4] + E[8]) : 0);
    MULTIPLY(FS, F, S, 3, 3, 3)
    MULTIPLY_TRANSPOSED(H, FS, cell->rest_inverse, 3, 3, 3)
    for (int i = 0; i < 9; i++) H[i] *= -cell->volume;
    for (int n = 0; n < 3; n++)
      for (int i = 0; i < 3; i++) force[cell->node[n]][i] += H[3 * n + i], sum[i] += H[3 * n + i];
    for (int i = 0; i < 3; i++) force[cell->node[3]][i] -= sum[i];
  }
}

double checksum(void) {
  double s = 0;
  for (int n = 0; n < NODES; n++)
    for (int i = 0; i < 3; i++) s += (1 + i) * fabs(force[n][i]);
  return s;
}
