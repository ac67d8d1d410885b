/* Plain C twin of riccati.cpp. */
#include "../dense.h"
enum { NX = 12, NU = 4, STAGES = 20 };
typedef struct {
  double A[NX * NX], Q[NX * NX], B[NX * NU], R[NU * NU], q[NX], x[NX], K[NU * NX], k[NU];
} Stage;
Stage stages[STAGES];
double x0[NX], cost;

void setup(void) {
  seed = 2;
  randomise(x0, 1, NX);
  for (Stage *s = stages; s != stages + STAGES; s++) {
    randomise(s->A, 0.05, NX * NX);
    add_to_diagonal(s->A, 1, NX);
    randomise(s->B, 0.3, NX * NU);
    set_diagonal(s->Q, 1, NX);
    set_diagonal(s->R, 0.1, NU);
    randomise(s->q, 1, NX);
  }
}

static void backward(Stage *s, double *restrict P, double *restrict p) {
  double At[NX * NX], Bt[NU * NX], BtP[NU * NX], Quu[NU * NU], Qux[NU * NX], Qxu[NX * NU];
  double AtP[NX * NX], N[NX * NX], QxuK[NX * NX], Atp[NX], Qxuk[NX];
  transpose(At, s->A, NX, NX);
  transpose(Bt, s->B, NX, NU);
  multiply(BtP, Bt, P, NU, NX, NX);
  multiply(Quu, BtP, s->B, NU, NX, NU);
  add_scaled(Quu, s->R, 1, NU * NU);
  multiply(Qux, BtP, s->A, NU, NX, NX);
  multiply(s->k, Bt, p, NU, NX, 1);
  for (int i = 0; i < NU * NX; i++) s->K[i] = -Qux[i];
  for (int i = 0; i < NU; i++) s->k[i] = -s->k[i];
  llt_solve(Quu, s->K, NU, NX);
  llt_solve(Quu, s->k, NU, 1);
  transpose(Qxu, Qux, NU, NX);
  multiply(AtP, At, P, NX, NX, NX);
  multiply(N, AtP, s->A, NX, NX, NX);
  multiply(QxuK, Qxu, s->K, NX, NU, NX);
  for (int i = 0; i < NX * NX; i++) N[i] = s->Q[i] + N[i] + QxuK[i];
  symmetrise(P, N, NX);
  multiply(Atp, At, p, NX, NX, 1);
  multiply(Qxuk, Qxu, s->k, NX, NU, 1);
  for (int i = 0; i < NX; i++) p[i] = s->q[i] + Atp[i] + Qxuk[i];
}

void step(void) {
  double P[NX * NX], p[NX], x[NX];
  memcpy(P, stages[STAGES - 1].Q, sizeof P);
  memcpy(p, stages[STAGES - 1].q, sizeof p);
  for (int n = STAGES - 1; n >= 0; n--) backward(&stages[n], P, p);
  memcpy(x, x0, sizeof x);
  cost = 0;
  for (int i = 0; i < NX; i++) cost += P[i * NX + i];
  for (Stage *s = stages; s != stages + STAGES; s++) {
    double u[NU], Qx[NX], Ru[NU], Ax[NX], Bu[NX];
    memcpy(s->x, x, sizeof x);
    multiply(u, s->K, x, NU, NX, 1);
    add_scaled(u, s->k, 1, NU);
    multiply(Qx, s->Q, x, NX, NX, 1);
    multiply(Ru, s->R, u, NU, NU, 1);
    cost += dot(x, Qx, NX) + dot(u, Ru, NU);
    multiply(Ax, s->A, x, NX, NX, 1);
    multiply(Bu, s->B, u, NX, NU, 1);
    for (int i = 0; i < NX; i++) x[i] = Ax[i] + Bu[i];
  }
}

double checksum(void) { return cost + weigh(stages[0].K, NU * NX) + weigh(stages[STAGES - 1].x, NX); }
