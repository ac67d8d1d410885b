// Eigen twin of circuit16.c.
#include "../mat_eigen.hpp"
enum { NODES = 16, SOURCES = 3, CIRCUITS = 4 };
using Square = Mat<double, NODES, NODES>;
Square conductance[CIRCUITS];
Mat<double, NODES, SOURCES> currents, voltages;
unsigned tick;

extern "C" void setup(void) {
  seed = 13;
  tick = 0;
  for (int r = 0; r < NODES; r++) {
    for (int n = 0; n < CIRCUITS; n++)
      for (int c = 0; c < NODES; c++) conductance[n](r, c) = rnd();
    for (int s = 0; s < SOURCES; s++) currents(r, s) = rnd();
  }
}

extern "C" void step(void) {
  Eigen::PartialPivLU<Square> lu(conductance[tick++ % CIRCUITS]);
  if (lu.matrixLU().diagonal().cwiseAbs().minCoeff() >= 1e-12) voltages = lu.solve(currents);
}

extern "C" double checksum(void) { return weigh(voltages); }
