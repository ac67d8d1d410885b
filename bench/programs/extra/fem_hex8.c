/* Stiffness of an elastic bar meshed with 8-node bricks: each element sums
 * B^t D B over 2x2x2 Gauss points and is added into the global matrix. */
#include <math.h>
#include <stdint.h>
#include <string.h>

enum { ELEMENTS = 4, NODES = 4 * (ELEMENTS + 1), DOFS = 3 * NODES };

typedef double Mat3 __attribute__((matrix_type(3, 3)));
typedef double Gradients __attribute__((matrix_type(3, 8)));
typedef double Corners __attribute__((matrix_type(8, 3)));
typedef double Strain __attribute__((matrix_type(6, 24)));
typedef double Material __attribute__((matrix_type(6, 6)));
typedef double Stiffness __attribute__((matrix_type(24, 24)));

double coordinates[NODES][3];
int connectivity[ELEMENTS][8];
Gradients reference_gradients[8];
Material D;

double stiffness[DOFS][DOFS];

static uint32_t seed;

/* Uniform in [-1, 1). */
static double rnd(void) {
  seed = seed * 1664525u + 1013904223u;
  return (double)(seed >> 8) / 8388608 - 1;
}

static Mat3 adjugate(Mat3 m) {
  Mat3 r;
  for (int i = 0; i < 3; i++)
    for (int j = 0; j < 3; j++) {
      int p = (i + 1) % 3, q = (i + 2) % 3, u = (j + 1) % 3, v = (j + 2) % 3;
      r[j][i] = m[p][u] * m[q][v] - m[p][v] * m[q][u];
    }
  return r;
}

static Strain strain_displacement(Gradients g) {
  static const Strain zero;
  Strain B = zero;
  for (int n = 0; n < 8; n++)
    for (int d = 0; d < 3; d++) {
      int e = (d + 1) % 3;
      B[d][3 * n + d] = g[d][n];
      B[3 + d][3 * n + d] = g[e][n];
      B[3 + d][3 * n + e] = g[d][n];
    }
  return B;
}

static Stiffness element_stiffness(const int *nodes) {
  static const Stiffness zero;
  Corners corners;
  for (int n = 0; n < 8; n++)
    for (int d = 0; d < 3; d++)
      corners[n][d] = coordinates[nodes[n]][d];
  Stiffness K = zero;
  for (int point = 0; point < 8; point++) {
    Mat3 J = reference_gradients[point] * corners;
    Mat3 adj = adjugate(J);
    double det = J[0][0] * adj[0][0] + J[0][1] * adj[1][0] + J[0][2] * adj[2][0];
    Strain B = strain_displacement(adj / det * reference_gradients[point]);
    K += __builtin_matrix_transpose(B) * (D * B) * det;
  }
  return K;
}

static double side(int corner, int axis) { return corner >> axis & 1 ? 1 : -1; }

void setup(void) {
  const double lambda = 1.2, mu = 0.8, gauss = 0.5773502691896258;
  seed = 22;
  for (int n = 0; n < NODES; n++) {
    coordinates[n][0] = (n & 1) + 0.1 * rnd();
    coordinates[n][1] = (n >> 1 & 1) + 0.1 * rnd();
    coordinates[n][2] = (n >> 2) + 0.1 * rnd();
  }
  for (int n = 0; n < 8; n++) {
    for (int e = 0; e < ELEMENTS; e++)
      connectivity[e][n] = 4 * e + n;
    for (int point = 0; point < 8; point++)
      for (int d = 0; d < 3; d++) {
        double g = side(n, d) / 8;
        for (int other = 0; other < 3; other++)
          if (other != d)
            g *= 1 + side(n, other) * side(point, other) * gauss;
        reference_gradients[point][d][n] = g;
      }
  }
  for (int i = 0; i < 6; i++)
    for (int j = 0; j < 6; j++)
      D[i][j] = i < 3 && j < 3 ? lambda + 2 * mu * (i == j) : mu * (i == j);
}

void step(void) {
  memset(stiffness, 0, sizeof stiffness);
  for (int e = 0; e < ELEMENTS; e++) {
    const int *nodes = connectivity[e];
    Stiffness K = element_stiffness(nodes);
    for (int j = 0; j < 24; j++)
      for (int i = 0; i < 24; i++)
        stiffness[3 * nodes[j / 3] + j % 3][3 * nodes[i / 3] + i % 3] += K[i][j];
  }
}

double checksum(void) {
  double sum = 0;
  for (int i = 0; i < DOFS; i++)
    for (int j = 0; j < DOFS; j++)
      sum += ((i * DOFS + j) % 89 + 1) * fabs(stiffness[i][j]);
  return sum;
}
