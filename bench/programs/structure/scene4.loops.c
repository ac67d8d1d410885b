/* Plain C twin of scene4.cpp. */
#include "../plain.h"
#ifndef COUNT
#define COUNT 256
#endif
typedef struct {
  float x, y, z, cosine, sine, width, height;
} Sprite;
Sprite sprites[COUNT];
float view[16], transforms[COUNT][16], focal;

void setup(void) {
  seed = 18;
  focal = 1.5f;
  view[15] = 1;
  for (int r = 0; r < 3; ++r)
    for (int c = 0; c < 4; ++c) view[4 * c + r] = rnd();
  for (Sprite *s = sprites; s != sprites + COUNT; ++s) {
    s->x = rnd(), s->y = rnd(), s->z = rnd(), s->width = 2 + rnd(), s->height = 2 + rnd();
    s->cosine = cosf(3 * s->x), s->sine = sinf(3 * s->x);
  }
}

void step(void) {
  float perspective[16] = {focal, 0, 0, 0, 0, focal, 0, 0, 0, 0, -1.02f, -1, 0, 0, -0.2f, 0}, camera[16];
  MULTIPLY(camera, perspective, view, 4, 4, 4)
  for (int n = 0; n < COUNT; ++n) {
    const Sprite *s = &sprites[n];
    float translation[16] = {1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, s->x, s->y, s->z, 1};
    float rotation[16] = {s->cosine, s->sine, 0, 0, -s->sine, s->cosine, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1};
    float scaling[16] = {[0] = s->width, [5] = s->height, [10] = 1, [15] = 1}, placed[16], model[16];
    MULTIPLY(placed, translation, rotation, 4, 4, 4)
    MULTIPLY(model, placed, scaling, 4, 4, 4)
    MULTIPLY(transforms[n], camera, model, 4, 4, 4)
  }
}

double checksum(void) {
  double sum = 0;
  for (int n = 0; n < COUNT; ++n)
    for (int i = 0; i < 16; ++i) sum += (1 + i) * fabs(transforms[n][i]);
  return sum;
}
