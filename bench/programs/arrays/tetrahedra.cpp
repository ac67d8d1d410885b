#include "../mat.hpp"

// Elastic forces of a tetrahedral mesh: nodes are gathered by index, and forces added back to shared nodes.
#ifndef COUNT
#define COUNT 1000
#endif
using V3 = Mat<float, 3, 1>;
using M3 = Mat<float, 3, 3>;
struct Tetrahedron {
  int node[4];
  M3 restInverse;
  float volume;
};
struct Mesh {
  std::vector<Tetrahedron> cells;
  std::vector<V3> position, force;
  float mu, lambda;

  void addForces() {
    for (const Tetrahedron &cell : cells) {
      M3 edges;
      for (int n = 0; n < 3; n++)
        edges.setBlock<3, 1>(0, n, position[cell.node[n]] - position[cell.node[3]]);
      M3 F = edges * cell.restInverse;
      M3 E = (F.transpose() * F - M3::Identity()) * 0.5f;
      M3 S = E * (2 * mu) + M3::Identity() * (lambda * E.trace());
      M3 H = F * S * cell.restInverse.transpose() * -cell.volume;
      V3 sum = V3::Zero();
      for (int n = 0; n < 3; n++) {
        force[cell.node[n]] += H.block<3, 1>(0, n);
        sum += H.block<3, 1>(0, n);
      }
      force[cell.node[3]] -= sum;
    }
  }
} mesh;

extern "C" void setup(void) {
  seed = 8;
  mesh.mu = 2, mesh.lambda = 3;
  mesh.cells.resize(COUNT);
  mesh.position.resize(COUNT / 4 + 16);
  mesh.force.assign(mesh.position.size(), V3::Zero());
  for (V3 &p : mesh.position)
    p = rndMat<float, 3, 1>();
  for (int c = 0; c < COUNT; c++) {
    for (int n = 0; n < 4; n++)
      mesh.cells[c].node[n] = c / 4 + 4 * n + int(2 + 2 * rnd());
    mesh.cells[c].restInverse = rndMat<float, 3, 3>();
    mesh.cells[c].volume = 1.5 + rnd();
  }
}
extern "C" void step(void) { mesh.addForces(); }
extern "C" double checksum(void) {
  double s = 0;
  for (V3 &f : mesh.force)
    s += weigh(f);
  return s;
}
