/* Plain C twin of factors16.c. */
#include "../dense.h"
enum { N = 16, SEEN = 4, MODELS = 4 };
static const int seen_states[SEEN] = {0, 1, 6, 11};
double packed[MODELS][N * N], weights[N * N], covariance[N * N], gram[N * N], seen[SEEN * SEEN], cost;
unsigned tick;

void setup(void) {
  seed = 19;
  tick = 0;
  for (int j = 0; j < N; j++)
    for (int i = 0; i < N; i++) {
      weights[j * N + i] = rnd();
      for (int n = 0; n < MODELS; n++) packed[n][j * N + i] = rnd() + 2 * (i == j);
    }
}

void step(void) {
  const double *ud = packed[tick++ % MODELS];
  double u[N * N], d[N * N] = {0}, s[SEEN * N] = {0}, rows[SEEN * N], work[N * N];
  for (int j = 0; j < N; j++)
    for (int i = 0; i < N; i++) u[j * N + i] = i < j ? ud[j * N + i] : i == j;
  for (int i = 0; i < N; i++) d[i * N + i] = ud[i * N + i];
  for (int i = 0; i < SEEN; i++) s[seen_states[i] * SEEN + i] = 1;
  multiply(work, u, d, N, N, N);
  multiply_transposed(covariance, work, u, N, N, N);
  multiply(rows, s, covariance, SEEN, N, N);
  multiply_transposed(seen, rows, s, SEEN, N, SEEN);
  transpose(work, u, N, N);
  multiply(gram, work, u, N, N, N);
  multiply(work, weights, covariance, N, N, N);
  cost = 0;
  for (int i = 0; i < N; i++) cost += work[i * N + i];
}

double checksum(void) {
  return fabs(cost) + weigh(covariance, N * N) + weigh(gram, N * N) + weigh(seen, SEEN * SEEN);
}
