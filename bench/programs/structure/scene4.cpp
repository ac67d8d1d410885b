// Model-view-projection matrices for an array of sprites, from the usual homogeneous 4x4 factors.
#include "../plain.h"
#ifndef COUNT
#define COUNT 256
#endif
using mat4 = float __attribute__((matrix_type(4, 4)));
struct Sprite {
  float x, y, z, cosine, sine, width, height;
};
Sprite sprites[COUNT];
mat4 view, transforms[COUNT];
float focal;

static mat4 identity() {
  mat4 m;
  for (unsigned r = 0; r != 4; ++r)
    for (unsigned c = 0; c != 4; ++c) m[r][c] = r == c;
  return m;
}

static mat4 translation(float x, float y, float z) {
  mat4 m = identity();
  m[0][3] = x, m[1][3] = y, m[2][3] = z;
  return m;
}

static mat4 rotationZ(float cosine, float sine) {
  mat4 m = identity();
  m[0][0] = cosine, m[0][1] = -sine, m[1][0] = sine, m[1][1] = cosine;
  return m;
}

static mat4 scaling(float x, float y) {
  mat4 m = identity();
  m[0][0] = x, m[1][1] = y;
  return m;
}

static mat4 perspective() {
  mat4 m = scaling(focal, focal);
  m[2][2] = -1.02f, m[2][3] = -0.2f, m[3][2] = -1, m[3][3] = 0;
  return m;
}

extern "C" void setup(void) {
  seed = 18;
  focal = 1.5f;
  view = identity();
  for (int r = 0; r < 3; ++r)
    for (int c = 0; c < 4; ++c) view[r][c] = rnd();
  for (Sprite &s : sprites) {
    s.x = rnd(), s.y = rnd(), s.z = rnd(), s.width = 2 + rnd(), s.height = 2 + rnd();
    s.cosine = cosf(3 * s.x), s.sine = sinf(3 * s.x);
  }
}

extern "C" void step(void) {
  const mat4 camera = perspective() * view;
  for (int n = 0; n < COUNT; ++n) {
    const Sprite &s = sprites[n];
    const mat4 model = translation(s.x, s.y, s.z) * rotationZ(s.cosine, s.sine) * scaling(s.width, s.height);
    transforms[n] = camera * model;
  }
}

extern "C" double checksum(void) {
  double sum = 0;
  for (const mat4 &m : transforms)
    for (int r = 0; r < 4; ++r)
      for (int c = 0; c < 4; ++c) sum += (1 + r + 4 * c) * fabs(m[r][c]);
  return sum;
}
