// Each comment that starts with `remark:` gives the formula of the one remark that stands on its line.
#include "wrapper.hpp"
#include <memory>
#include <vector>

static Wrapper product(const Wrapper &a, const Wrapper &b) { return a * b; }

struct State {
  int count;
  Wrapper A, B, C[3];
  State *next;
  void advance() { A = B * A; } // remark: A = B·A
};
State state;
Wrapper X, größe, grid[4][5];
std::vector<Wrapper> list;
std::unique_ptr<State> owned;

static void one_operation() { X = größe * X; } // remark: X = größe·X
void calls_one_operation() { one_operation(); }

static void through_pointers(State *s) {
  s->A = product(s->B, s->next->C[2].transposed()); // remark: s->A = s->B·s->next->C[2]ᵀ
}
void calls_through_pointers(State *other_name) { through_pointers(other_name); }

void calls_method(State &s) { s.advance(); }

void subscripts(int i, int j) { grid[i][j] *= state.C[j]; } // remark: grid[i][j] = grid[i][j]·state.C[j]

void containers(int n) {
  for (int i = 0; i < n; i++)
    list[i] = owned->B * list[i + 1]; // remark: list[i] = owned->B·list[i+1]
}

void out_parameter() { multiply_into(&X, &grid[1][2], &state.A); } // remark: X = grid[1][2]·state.A

Wrapper locals(Wrapper a, const Wrapper *b) {
  Wrapper c = a * b[3];
  return c * c; // remark: result = c·c
}
