// Loops of subscripts over a product, which become element-wise work or must stay as they are.
// FLAGS: -O2 -march=native
// FLAGS: -O3 -g
#include <stdint.h>
#include <stdlib.h>

enum { M = 40, K = 22, N = 36 };
#define MATRIX(type, rows, columns) type __attribute__((matrix_type(rows, columns)))
typedef MATRIX(int32_t, M, K) Left;
typedef MATRIX(int32_t, K, N) Right;
typedef MATRIX(int32_t, M, N) Sums;
typedef MATRIX(int8_t, M, N) Bytes;

typedef MATRIX(int8_t, M, K) NarrowLeft;
typedef MATRIX(uint8_t, K, N) NarrowRight;

NarrowLeft a;
NarrowRight b;
int32_t by_row[M], by_column[N], zero_point = 3;
Bytes bytes;
int16_t row_major[M][N];
float floats[N][M];
int32_t words[N][M];

static int32_t clamp(int32_t v) { return v < -128 ? -128 : v > 127 ? 127 : v; }

static int32_t expected(int i, int j) {
  volatile int32_t sum = 0;
  for (int k = 0; k < K; k++)
    sum += a[i][k] * b[k][j];
  return sum;
}

#define EACH for (int j = 0; j < N; j++) for (int i = 0; i < M; i++)
#define EACH_BY_ROWS for (int i = 0; i < M; i++) for (int j = 0; j < N; j++)
// The value of `formula` may use `p`, which is the product's element.
#define CASE(name, loops, place, formula)                                                                      \
  __attribute__((noinline)) void name(void) {                                                                  \
    Sums sums = (Left)a * (Right)b;                                                                            \
    loops {                                                                                                    \
      int32_t p = sums[i][j];                                                                                  \
      place = formula;                                                                                         \
    }                                                                                                          \
  }                                                                                                            \
  static int name##_is_wrong(void) {                                                                           \
    name();                                                                                                    \
    loops {                                                                                                    \
      int32_t p = expected(i, j);                                                                              \
      if (place != (formula))                                                                                  \
        return 1;                                                                                              \
    }                                                                                                          \
    return 0;                                                                                                  \
  }

CASE(scaled, EACH, bytes[i][j], clamp(((p + by_row[i]) * by_column[j] >> 12) + zero_point))
CASE(transposed, EACH_BY_ROWS, row_major[i][j], (int16_t)(abs(p) / 7))
CASE(dequantised, EACH, floats[j][i], (p > 0 ? p * 0.25f : -1.0f))
CASE(uses_counters, EACH, words[j][i], p + i * j)
CASE(reversed, EACH, words[j][M - 1 - i], p >> 1)
CASE(all_but_one_row, for (int j = 0; j < N; j++) for (int i = 1; i < M; i++), bytes[i][j], clamp(p >> 9))

// The outer loop is unrolled, which leaves four loops in a row.
typedef MATRIX(int32_t, K, 4) Thin;
typedef MATRIX(int32_t, M, 4) ThinSums;
typedef MATRIX(int16_t, M, 4) ThinResult;
ThinResult thin_result;

__attribute__((noinline)) void few_columns(void) {
  ThinSums sums = (Left)a * (Thin)__builtin_matrix_column_major_load((uint8_t *)&b, K, 4, K);
  for (int j = 0; j < 4; j++)
    for (int i = 0; i < M; i++)
      thin_result[i][j] = sums[i][j] >> 4;
}

static int few_columns_is_wrong(void) {
  few_columns();
  EACH if (j < 4 && thin_result[i][j] != expected(i, j) >> 4) return 1;
  return 0;
}

// Two loops update the sums in place, and a third narrows them.
__attribute__((noinline)) void in_stages(void) {
  Sums sums = (Left)a * (Right)b;
  EACH sums[i][j] += by_row[i];
  EACH_BY_ROWS sums[i][j] >>= 9;
  EACH bytes[i][j] = clamp(sums[i][j]);
}

static int in_stages_is_wrong(void) {
  in_stages();
  EACH if (bytes[i][j] != clamp((expected(i, j) + by_row[i]) >> 9)) return 1;
  return 0;
}

// Each store changes what a later trip loads.
__attribute__((noinline)) void overlapping(int32_t *out, const int32_t *in) {
  Sums sums = (Left)a * (Right)b;
  EACH out[j * M + i] = sums[i][j] ^ in[j * M + i];
}

static int overlapping_is_wrong(void) {
  static int32_t memory[M * N + 1];
  overlapping(memory + 1, memory);
  EACH if (memory[j * M + i + 1] != (expected(i, j) ^ memory[j * M + i])) return 1;
  return 0;
}

int main(void) {
  for (int k = 0; k < K; k++) {
    for (int i = 0; i < M; i++)
      a[i][k] = rand(), by_row[i] = rand() % 999;
    for (int j = 0; j < N; j++)
      b[k][j] = rand(), by_column[j] = rand() % 9;
  }
  if (scaled_is_wrong() || transposed_is_wrong() || dequantised_is_wrong() || few_columns_is_wrong())
    return 1;
  if (uses_counters_is_wrong() || reversed_is_wrong() || overlapping_is_wrong() || in_stages_is_wrong())
    return 2;
  int8_t kept = bytes[0][5];
  return all_but_one_row_is_wrong() || bytes[0][5] != kept ? 3 : 0;
}
