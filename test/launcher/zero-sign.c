// A sum that cancels is +0, so no negation may move from a factor to its product. Each failure sets a bit.
typedef float row __attribute__((matrix_type(1, 2)));
typedef float column __attribute__((matrix_type(2, 1)));
typedef float one __attribute__((matrix_type(1, 1)));

static row scaled(row a, float s) { return a * s; }

__attribute__((noinline)) void left(one *c, row *a, column *b) { *c = (*a * -1.0f) * *b; }
__attribute__((noinline)) void right(one *c, row *a, column *b) { *c = *a * (-0.0f - *b); }
__attribute__((noinline)) void inlined(one *c, row *a, column *b) { *c = scaled(*a, -1) * *b; }

int main(void) {
  float a[2] = {1, 1}, b[2] = {1, -1}, c[3];
  left((one *)&c[0], (row *)a, (column *)b);
  right((one *)&c[1], (row *)a, (column *)b);
  inlined((one *)&c[2], (row *)a, (column *)b);
  return !!__builtin_signbit(c[0]) | !!__builtin_signbit(c[1]) << 1 | !!__builtin_signbit(c[2]) << 2;
}
