/* Information filter that tracks a target with 9 states (position, velocity,
 * acceleration) and fuses 6 sensors, each of which sees 3 combinations. */
#include <math.h>
#include <stdint.h>

enum { NX = 9, NZ = 3, SENSORS = 6, EPOCHS = 16 };

typedef double StateMatrix __attribute__((matrix_type(NX, NX)));
typedef double State __attribute__((matrix_type(NX, 1)));
typedef double Observation __attribute__((matrix_type(NZ, NX)));
typedef double Weighted __attribute__((matrix_type(NX, NZ)));
typedef double Precision __attribute__((matrix_type(NZ, NZ)));
typedef double Reading __attribute__((matrix_type(NZ, 1)));

#define T(m) __builtin_matrix_transpose(m)

typedef struct {
  Observation H;
  Precision precision;
  Reading readings[EPOCHS];
} Sensor;

StateMatrix transition, process_noise;
Sensor sensors[SENSORS];
unsigned epoch;

StateMatrix information;
State information_vector;

static uint32_t seed;

/* Uniform in [-1, 1). */
static double rnd(void) {
  seed = seed * 1664525u + 1013904223u;
  return (double)(seed >> 8) / 8388608 - 1;
}

/* With m = L L^t, the inverse is W^t W, where W is the inverse of L. */
static StateMatrix invert_positive_definite(StateMatrix m) {
  static const StateMatrix zero;
  StateMatrix W = zero;
  for (int j = 0; j < NX; j++) {
    for (int k = 0; k < j; k++)
      for (int i = j; i < NX; i++)
        m[i][j] -= m[i][k] * m[j][k];
    W[j][j] = 1 / sqrt(m[j][j]);
    for (int i = j; i < NX; i++)
      m[i][j] *= W[j][j];
  }
  for (int j = 0; j < NX; j++)
    for (int i = j + 1; i < NX; i++) {
      double sum = 0;
      for (int k = j; k < i; k++)
        sum -= m[i][k] * W[k][j];
      W[i][j] = sum * W[i][i];
    }
  return T(W) * W;
}

static void predict(void) {
  StateMatrix P = invert_positive_definite(information);
  State x = transition * (P * information_vector);
  information = invert_positive_definite(transition * P * T(transition) + process_noise);
  information_vector = information * x;
}

static void fuse(const Sensor *sensor, unsigned now) {
  Weighted weighted = T(sensor->H) * sensor->precision;
  information += weighted * sensor->H;
  information_vector += weighted * sensor->readings[now];
}

void setup(void) {
  const double dt = 0.1;
  seed = 21;
  epoch = 0;
  for (int i = 0; i < NX; i++) {
    information_vector[i][0] = rnd();
    for (int j = 0; j < NX; j++) {
      transition[i][j] = 0.98 * (i == j) + dt * (j == i + 3) + dt * dt / 2 * (j == i + 6);
      process_noise[i][j] = 0.02 * (i == j);
      information[i][j] = i == j;
    }
  }
  for (Sensor *s = sensors; s < sensors + SENSORS; s++)
    for (int i = 0; i < NZ; i++) {
      for (int j = 0; j < NX; j++)
        s->H[i][j] = (i == j) + 0.4 * rnd();
      for (int j = 0; j < NZ; j++)
        s->precision[i][j] = i == j ? 3 + rnd() : 0.2;
      for (int e = 0; e < EPOCHS; e++)
        s->readings[e][i][0] = rnd();
    }
}

void step(void) {
  predict();
  for (int s = 0; s < SENSORS; s++)
    fuse(&sensors[s], epoch % EPOCHS);
  epoch++;
}

double checksum(void) {
  double sum = 0;
  for (int i = 0; i < NX; i++) {
    sum += (i + 1) * 10 * fabs(information_vector[i][0]);
    for (int j = 0; j < NX; j++)
      sum += (i * NX + j + 1) * fabs(information[i][j]);
  }
  return sum;
}
