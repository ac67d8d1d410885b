/* Plain C twin of eskf18.cpp. */
#include "../dense.h"
enum { N = 18, Z = 6 };
static const double I3[9] = {1, 0, 0, 0, 1, 0, 0, 0, 1};
struct {
  double acc[3], gyro[3];
} imu[256];
double gps[256][3], dt;
double p[3], v[3], ba[3], bg[3], g[3], R[9], P[N * N], Q[N * N], V[Z * Z];
unsigned tick;

HELPER void rotate(const double *dR) {
  double turned[9];
  multiply(turned, R, dR, 3, 3, 3);
  memcpy(R, turned, sizeof R);
}

static void predict(const double *acc, const double *gyro) {
  double a[3], turn[3], aw[3], dR[9], dRt[9], ax[9], Rax[9], F[N * N], FP[N * N];
  for (int i = 0; i < 3; i++) a[i] = acc[i] - ba[i], turn[i] = (gyro[i] - bg[i]) * dt;
  multiply(aw, R, a, 3, 3, 1);
  add_scaled(aw, g, 1, 3);
  exp_so3(dR, turn);
  transpose(dRt, dR, 3, 3);
  skew(ax, a);
  multiply(Rax, R, ax, 3, 3, 3);
  set_diagonal(F, 1, N);
  set_block3(F, N, 0, 3, I3, dt);
  set_block3(F, N, 3, 6, Rax, -dt);
  set_block3(F, N, 3, 9, R, -dt);
  set_block3(F, N, 3, 15, I3, dt);
  set_block3(F, N, 6, 6, dRt, 1);
  set_block3(F, N, 6, 12, I3, -dt);
  multiply(FP, F, P, N, N, N);
  multiply_transposed(P, FP, F, N, N, N);
  add_scaled(P, Q, 1, N * N);
  for (int i = 0; i < 3; i++) p[i] += v[i] * dt + aw[i] * (0.5 * dt * dt);
  add_scaled(v, aw, dt, 3);
  rotate(dR);
}

static void update(const double *position) {
  double H[Z * N] = {0}, y[Z] = {0, 0, 0, 0.5 * (R[7] - R[5]), 0.5 * (R[2] - R[6]), 0.5 * (R[3] - R[1])};
  double HP[Z * N], S[Z * Z], K[N * Z], KV[N * Z], dx[N], dR[9], A[N * N], AP[N * N], next[N * N], KVK[N * N];
  set_block3(H, Z, 0, 0, I3, 1);
  set_block3(H, Z, 3, 6, I3, 1);
  for (int i = 0; i < 3; i++) y[i] = position[i] - p[i];
  multiply(HP, H, P, Z, N, N);
  multiply_transposed(S, HP, H, Z, N, Z);
  add_scaled(S, V, 1, Z * Z);
  llt_solve(S, HP, Z, N);
  transpose(K, HP, Z, N);
  multiply(dx, K, y, N, Z, 1);
  multiply(A, K, H, N, Z, N);
  for (int i = 0; i < N * N; i++) A[i] = -A[i];
  add_to_diagonal(A, 1, N);
  multiply(AP, A, P, N, N, N);
  multiply_transposed(next, AP, A, N, N, N);
  multiply(KV, K, V, N, Z, Z);
  multiply_transposed(KVK, KV, K, N, Z, N);
  add_scaled(next, KVK, 1, N * N);
  symmetrise(P, next, N);
  exp_so3(dR, dx + 6);
  rotate(dR);
  for (int i = 0; i < 3; i++)
    p[i] += dx[i], v[i] += dx[3 + i], ba[i] += dx[9 + i], bg[i] += dx[12 + i], g[i] += dx[15 + i];
}

static void reset(void) {
  for (int i = 0; i < 3; i++) p[i] = v[i] = ba[i] = bg[i] = g[i] = 0;
  g[2] = -9.81;
  set_diagonal(R, 1, 3);
  set_diagonal(P, 0.1, N);
}

void setup(void) {
  seed = 1;
  tick = 0;
  dt = 0.01;
  set_diagonal(Q, 1e-5, N);
  set_diagonal(V, 0.01, Z);
  for (int i = 0; i < 256; i++) {
    randomise(imu[i].acc, 0.3, 3);
    imu[i].acc[2] += 9.81;
    randomise(imu[i].gyro, 0.2, 3);
    randomise(gps[i], 0.1, 3);
  }
  reset();
}

void step(void) {
  if (tick % 4096 == 0) reset();
  for (int i = 0; i < 4; i++) predict(imu[(tick * 4 + i) % 256].acc, imu[(tick * 4 + i) % 256].gyro);
  update(gps[tick++ % 256]);
}

double checksum(void) { return weigh(P, N * N) + weigh(p, 3) + weigh(R, 9); }
