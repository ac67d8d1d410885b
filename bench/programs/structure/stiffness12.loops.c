/* Plain C twin of stiffness12.c. B is filled by rows, so that read by columns it is the transpose. */
#include "../dense.h"
#define ELEMENTS 16
typedef double Strain[6][12];
typedef double Material[6][6];
typedef double Stiffness[12 * 12];
struct element {
  double gradient[4][3], volume, lambda, mu;
} mesh[ELEMENTS];
Stiffness stiffness[ELEMENTS];

static void strain_matrix(const struct element *e, Strain B) {
  for (int i = 0; i < 6; i++)
    for (int j = 0; j < 12; j++) B[i][j] = 0.0;
  for (int node = 0; node < 4; node++)
    for (int axis = 0; axis < 3; axis++) {
      int next = (axis + 1) % 3;
      B[axis][3 * node + axis] = e->gradient[node][axis];
      B[3 + axis][3 * node + axis] = e->gradient[node][next];
      B[3 + axis][3 * node + next] = e->gradient[node][axis];
    }
}

static void material_matrix(const struct element *e, Material D) {
  for (int i = 0; i < 6; i++)
    for (int j = 0; j < 6; j++) D[i][j] = i < 3 && j < 3 ? e->lambda : 0.0;
  for (int i = 0; i < 3; i++) {
    D[i][i] += 2 * e->mu;
    D[i + 3][i + 3] = e->mu;
  }
}

void setup(void) {
  seed = 17;
  for (struct element *e = mesh; e < mesh + ELEMENTS; e++) {
    for (int node = 0; node < 4; node++)
      for (int axis = 0; axis < 3; axis++) e->gradient[node][axis] = rnd();
    e->volume = 2 + rnd();
    e->lambda = 3 + rnd();
    e->mu = 2 + rnd();
  }
}

void step(void) {
  for (int n = 0; n < ELEMENTS; n++) {
    Strain B;
    Material D;
    strain_matrix(&mesh[n], B);
    material_matrix(&mesh[n], D);
    double BtD[12 * 6], K[12 * 12];
    multiply(BtD, (double *)B, (double *)D, 12, 6, 6);
    multiply_transposed(K, BtD, (double *)B, 12, 6, 12);
    for (int i = 0; i < 12 * 12; i++) stiffness[n][i] = K[i] * mesh[n].volume;
  }
}

double checksum(void) {
  double sum = 0;
  for (int n = 0; n < ELEMENTS; n++)
    for (int i = 0; i < 12; i++)
      for (int j = 0; j < 12; j++) sum += (1 + i + 12 * j) * fabs(stiffness[n][12 * j + i]);
  return sum;
}
