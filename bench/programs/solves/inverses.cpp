// Gauss-Jordan inverses with row pivoting, from one template, at three sizes in float.
#include "../plain.h"
template <int N> using Square = float __attribute__((matrix_type(N, N)));
constexpr int ITEMS = 4;

template <int N> void swapRows(Square<N> &m, int first, int second) {
  for (int col = 0; col < N; ++col) {
    const float held = m[first][col];
    m[first][col] = m[second][col];
    m[second][col] = held;
  }
}

template <int N> bool invert(Square<N> m, Square<N> &result) {
  for (int row = 0; row < N; ++row)
    for (int col = 0; col < N; ++col) result[row][col] = row == col ? 1.0f : 0.0f;
  for (int step = 0; step < N; ++step) {
    int pivot = step;
    for (int row = step + 1; row < N; ++row)
      if (fabsf(m[row][step]) > fabsf(m[pivot][step])) pivot = row;
    if (m[pivot][step] == 0.0f) return false;
    swapRows<N>(m, step, pivot);
    swapRows<N>(result, step, pivot);
    const float scale = 1.0f / m[step][step];
    for (int col = 0; col < N; ++col) {
      m[step][col] *= scale;
      result[step][col] *= scale;
    }
    for (int row = 0; row < N; ++row) {
      if (row == step) continue;
      const float factor = m[row][step];
      for (int col = 0; col < N; ++col) {
        m[row][col] -= factor * m[step][col];
        result[row][col] -= factor * result[step][col];
      }
    }
  }
  return true;
}

template <int N> struct Batch {
  Square<N> matrices[ITEMS], inverses[ITEMS];
  int singular;
  // The large elements lie off the diagonal, so that rows must be swapped.
  void fill() {
    for (int n = 0; n < ITEMS; ++n)
      for (int row = 0; row < N; ++row)
        for (int col = 0; col < N; ++col) matrices[n][row][col] = rnd() + (col == (row + n) % N ? N : 0);
  }
  void run() {
    singular = 0;
    for (int n = 0; n < ITEMS; ++n) singular += !invert<N>(matrices[n], inverses[n]);
  }
  double weight() const {
    double sum = singular;
    for (int n = 0; n < ITEMS; ++n)
      for (int row = 0; row < N; ++row)
        for (int col = 0; col < N; ++col) sum += (1 + row + col * N) * fabs(inverses[n][row][col]);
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
