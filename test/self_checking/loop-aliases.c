// Loops that reach the same memory by two routes. Each runs batched if it can, and then trip by trip.
// FLAGS: -O2 -march=native -ffp-contract=off -Wno-pass-failed
// FLAGS: -O2 -g -ffp-contract=off -Wno-pass-failed
#include <assert.h>
#include <string.h>

typedef float M __attribute__((matrix_type(3, 3)));
enum { TRIPS = 37 };

struct Memory {
  M first[TRIPS + 1], second[TRIPS + 1], third[TRIPS];
  float weights[TRIPS + 1];
} batched, in_order;
volatile long trips = TRIPS;
volatile int subscript = 1;

#define PARAMETERS struct Memory *m, M *a, M *c, long n, int k
#define LOOP(name, ...)                                                                                     \
  __attribute__((noinline)) void name##_batched(PARAMETERS) {                                               \
    _Pragma("clang loop vectorize(enable)") for (long i = 0; i < n; i++) { __VA_ARGS__ }                    \
  }                                                                                                         \
  __attribute__((noinline)) void name##_in_order(PARAMETERS) {                                              \
    _Pragma("clang loop vectorize(disable)") for (long i = 0; i < n; i++) { __VA_ARGS__ }                   \
  }

// LLVM computes &local[k] before the loop.
LOOP(local_with_shared_subscript, float local[3] = {m->weights[i], m->weights[i + 1], 3};
     c[i] = a[i] * a[i] * local[k];)
LOOP(local_with_own_subscript, float local[3] = {1, 2, 3}; local[i % 3] = m->weights[i];
     c[i] = a[i] * a[i] * local[0];)
LOOP(local_or_array, M local = a[i] * a[i]; M *chosen = i % 3 ? &local : &m->third[i]; c[i] = *chosen * local;)
LOOP(read_again, M square = a[i] * a[i]; c[i] = square; m->third[i] = a[i] * square;)
LOOP(read_again_after_condition, M square = a[i] * a[i]; if (m->weights[i] > 0) c[i] = square;
     m->third[i] = a[i] * square;)
LOOP(element_then_whole, c[i][0][0] = m->weights[i]; c[i] = a[i] * a[i];)
LOOP(exchange, M product = a[i] * m->third[i]; a[i] = c[i] * m->third[i]; c[i] = product + a[i];)
// clang unrolls the inner loop, and reads its remainder at an index that the loop has left.
LOOP(inner_loop_with_remainder, M power = m->third[i];
     for (int j = 0; j < 2 * k + 1; j++) power = power * m->third[i] * 0.25f + a[j]; c[i + 1] = power;)
LOOP(sum_into_array, c[TRIPS / 2] += a[i] * a[i] * 0.01f;)

static void fill(struct Memory *memory) {
  float values[sizeof *memory / sizeof(float)];
  for (unsigned n = 0; n < sizeof values / sizeof *values; n++) values[n] = (int)(n * 7 % 13) / 8.f - 0.75f;
  memcpy(memory, values, sizeof values);
}

#define CHECK_WITH(name, from, to)                                                                          \
  fill(&batched), fill(&in_order);                                                                          \
  name##_batched(&batched, batched.from, batched.to, trips, subscript);                                     \
  name##_in_order(&in_order, in_order.from, in_order.to, trips, subscript);                                 \
  assert(memcmp(&batched, &in_order, sizeof batched) == 0);
#define CHECK(name)                                                                                         \
  CHECK_WITH(name, first, second) CHECK_WITH(name, first, first) CHECK_WITH(name, first + 1, first)

int main(void) {
  CHECK(local_with_shared_subscript)
  CHECK(local_with_own_subscript)
  CHECK(local_or_array)
  CHECK(read_again)
  CHECK(read_again_after_condition)
  CHECK(element_then_whole)
  CHECK(exchange)
  CHECK(inner_loop_with_remainder)
  CHECK(sum_into_array)
}
