// Eigen twin of inverses.cpp.
#include "../mat_eigen.hpp"
template <int N> using Square = Mat<float, N, N>;
constexpr int ITEMS = 4;

template <int N> struct Batch {
  Square<N> matrices[ITEMS], inverses[ITEMS];
  // The large elements lie off the diagonal, so that rows must be swapped.
  void fill() {
    for (int n = 0; n < ITEMS; ++n)
      for (int row = 0; row < N; ++row)
        for (int col = 0; col < N; ++col) matrices[n](row, col) = rnd() + (col == (row + n) % N ? N : 0);
  }
  void run() {
    for (int n = 0; n < ITEMS; ++n) inverses[n] = matrices[n].inverse();
  }
  double weight() const {
    double sum = 0;
    for (int n = 0; n < ITEMS; ++n)
      for (int row = 0; row < N; ++row)
        for (int col = 0; col < N; ++col) sum += (1 + row + col * N) * fabs(inverses[n](row, col));
    return sum;
  }
};
Batch<3> small;
Batch<5> medium;
Batch<8> large;

extern "C" void setup(void) {
  seed = 15;
  small.fill();
  medium.fill();
  large.fill();
}

extern "C" void step(void) {
  small.run();
  medium.run();
  large.run();
}

extern "C" double checksum(void) { return small.weight() + medium.weight() + large.weight(); }
