/* A covariance kept as U D U', with U unit upper triangular and D diagonal. Each step rebuilds it, selects a
 * marginal, and takes a trace and a Gram matrix. */
#include "../plain.h"
enum { N = 16, SEEN = 4, MODELS = 4 };
typedef double square __attribute__((matrix_type(N, N)));
typedef double selector __attribute__((matrix_type(SEEN, N)));
typedef double marginal __attribute__((matrix_type(SEEN, SEEN)));
#define transposed __builtin_matrix_transpose
static const int seen_states[SEEN] = {0, 1, 6, 11};
square packed[MODELS]; /* D on the diagonal, and U above it */
square weights, covariance, gram;
marginal seen;
double cost;
unsigned tick;

static square unit_upper(const square *ud) {
  square u;
  for (int j = 0; j < N; j++)
    for (int i = 0; i < N; i++) u[i][j] = i < j ? (*ud)[i][j] : i == j;
  return u;
}

static square diagonal(const square *ud) {
  square d;
  __builtin_memset(&d, 0, sizeof d);
  for (int i = 0; i < N; i++) d[i][i] = (*ud)[i][i];
  return d;
}

void setup(void) {
  seed = 19;
  tick = 0;
  for (int j = 0; j < N; j++)
    for (int i = 0; i < N; i++) {
      weights[i][j] = rnd();
      for (int n = 0; n < MODELS; n++) packed[n][i][j] = rnd() + 2 * (i == j);
    }
}

void step(void) {
  const square *ud = &packed[tick++ % MODELS];
  square u = unit_upper(ud);
  selector s;
  for (int j = 0; j < N; j++)
    for (int i = 0; i < SEEN; i++) s[i][j] = j == seen_states[i];
  covariance = u * diagonal(ud) * transposed(u);
  seen = s * covariance * transposed(s);
  gram = transposed(u) * u;
  square weighted = weights * covariance;
  cost = 0;
  for (int i = 0; i < N; i++) cost += weighted[i][i];
}

double checksum(void) {
  double sum = fabs(cost);
  for (int j = 0; j < N; j++)
    for (int i = 0; i < N; i++) sum += (1 + i + j * N) * (fabs(covariance[i][j]) + fabs(gram[i][j]));
  for (int j = 0; j < SEEN; j++)
    for (int i = 0; i < SEEN; i++) sum += (1 + i + j * SEEN) * fabs(seen[i][j]);
  return sum;
}
