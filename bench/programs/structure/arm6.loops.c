/* Plain C twin of arm6.cpp. */
#include "../dense.h"
enum { JOINTS = 7 };
typedef struct {
  double Xtree[36], I[36], X[36], IA[36], S[6], v[6], c[6], pA[6], U[6], a[6];
  double d, u, q, qd, tau, qdd;
} Body;
Body bodies[JOINTS];
unsigned tick;

HELPER void block_diagonal(double *restrict X, const double *E) {
  memset(X, 0, 36 * sizeof *X);
  set_block3(X, 6, 0, 0, E, 1);
  set_block3(X, 6, 3, 3, E, 1);
}

void setup(void) {
  seed = 6;
  tick = 0;
  for (Body *b = bodies; b != bodies + JOINTS; b++) {
    double w[3], r[3], E[9], rx[9], Erx[9], G[36];
    randomise(w, 1, 3);
    exp_so3(E, w);
    randomise(r, 0.3, 3);
    skew(rx, r);
    multiply(Erx, E, rx, 3, 3, 3);
    block_diagonal(b->Xtree, E);
    set_block3(b->Xtree, 6, 3, 0, Erx, -1);
    randomise(G, 0.3, 36);
    multiply_transposed(b->I, G, G, 6, 6, 6);
    add_to_diagonal(b->I, 1, 6);
    b->S[2] = 1;
    b->q = rnd();
    b->qd = rnd();
    b->tau = rnd();
  }
}

static void pass_velocity(Body *b, double *restrict v, double phase) {
  double c = cos(b->q + phase), s = sin(b->q + phase), XJ[36], vJ[6], w[9], vx[36], Iv[6];
  block_diagonal(XJ, (double[]){c, -s, 0, s, c, 0, 0, 0, 1});
  multiply(b->X, XJ, b->Xtree, 6, 6, 6);
  for (int i = 0; i < 6; i++) vJ[i] = b->S[i] * b->qd;
  multiply(b->v, b->X, v, 6, 6, 1);
  for (int i = 0; i < 6; i++) v[i] = b->v[i] += vJ[i];
  skew(w, v);
  block_diagonal(vx, w);
  skew(w, v + 3);
  set_block3(vx, 6, 3, 0, w, 1);
  multiply(b->c, vx, vJ, 6, 6, 1);
  memcpy(b->IA, b->I, sizeof b->IA);
  multiply(Iv, b->I, v, 6, 6, 1);
  for (int i = 0; i < 6; i++) b->pA[i] = -dot(vx + 6 * i, Iv, 6);
}

static void pass_inertia(const Body *b, Body *restrict parent) {
  double Ia[36], pa[6], Xt[36], XtIa[36], IA[36], pA[6], inverse = 1 / b->d, force = b->u / b->d;
  for (int j = 0; j < 6; j++)
    for (int i = 0; i < 6; i++) Ia[6 * j + i] = b->IA[6 * j + i] - b->U[i] * b->U[j] * inverse;
  multiply(pa, Ia, b->c, 6, 6, 1);
  for (int i = 0; i < 6; i++) pa[i] = b->pA[i] + pa[i] + b->U[i] * force;
  transpose(Xt, b->X, 6, 6);
  multiply(XtIa, Xt, Ia, 6, 6, 6);
  multiply(IA, XtIa, b->X, 6, 6, 6);
  multiply(pA, Xt, pa, 6, 6, 1);
  add_scaled(parent->IA, IA, 1, 36);
  add_scaled(parent->pA, pA, 1, 6);
}

void step(void) {
  double phase = (tick++ % 64) * 0.01, v[6] = {0}, a[6] = {0, 0, 0, 0, 0, 9.81};
  for (int n = 0; n < JOINTS; n++) pass_velocity(&bodies[n], v, phase);
  for (int n = JOINTS - 1; n >= 0; n--) {
    Body *b = &bodies[n];
    multiply(b->U, b->IA, b->S, 6, 6, 1);
    b->d = dot(b->S, b->U, 6);
    b->u = b->tau - dot(b->S, b->pA, 6);
    if (n) pass_inertia(b, b - 1);
  }
  for (Body *b = bodies; b != bodies + JOINTS; b++) {
    multiply(b->a, b->X, a, 6, 6, 1);
    add_scaled(b->a, b->c, 1, 6);
    b->qdd = (b->u - dot(b->U, b->a, 6)) / b->d;
    add_scaled(b->a, b->S, b->qdd, 6);
    memcpy(a, b->a, sizeof a);
  }
}

double checksum(void) {
  double sum = 0;
  for (int n = 0; n < JOINTS; n++) sum += fabs(bodies[n].qdd) + weigh(bodies[n].a, 6);
  return sum;
}
