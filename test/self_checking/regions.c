// Regions compute first and store last. Each case here would see that, if a check were missing or late.
// Every kernel is built twice: on matrices, and on volatile arrays, which no pass touches.
// FLAGS: -O2 -march=native -ffp-contract=off -lm
// FLAGS: -O1 -ffp-contract=off -lm -mllvm -force-fuse-matrix
#ifndef KERNEL
#include <assert.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

enum { N = 10, PAGE = 4096 };
typedef double matrix __attribute__((matrix_type(N, N)));
typedef struct { volatile double cells[N * N]; } array;
static double *remembered;

__attribute__((noinline)) static void remember(void *variable) { remembered = variable; }
__attribute__((noinline)) static void meddle(void) { remembered[1] = 3; }

__attribute__((noinline)) static array times(array a, array b) {
  array c;
  for (int j = 0; j < N; j++)
    for (int i = 0; i < N; i++) {
      c.cells[j * N + i] = a.cells[i] * b.cells[j * N];
      for (int k = 1; k < N; k++) c.cells[j * N + i] += a.cells[k * N + i] * b.cells[j * N + k];
    }
  return c;
}

#define KERNEL(name) __attribute__((noinline)) static int name(matrix *a, matrix *b, double *v)
#define AT(m, i, j) (m)[i][j]
#define TIMES(a, b) ((a) * (b))
#define MATRIX matrix
#include __FILE_NAME__
#undef KERNEL
#undef AT
#undef TIMES
#undef MATRIX
#define KERNEL(name) __attribute__((noinline)) static int plain_##name(array *a, array *b, double *v)
#define AT(m, i, j) (m).cells[(j) * N + (i)]
#define TIMES times
#define MATRIX array
#include __FILE_NAME__

typedef int Kernel(void *a, void *b, double *v);
static const double SPECIALS[] = {0.0, -0.0, -1, 1e-320, 1e308, INFINITY, NAN};

static void fill(double *cells, int count, unsigned seed) {
  for (int n = 0; n < count; n++) {
    seed = seed * 1664525 + 1013904223;
    cells[n] = (seed >> 8) / 8388608.0 - 1 + (n % (N * N) % (N + 1) ? 0 : seed & 256 ? 20 : 9);
  }
}

// The operands lie in one buffer: apart, the same, or shifted by a little.
static void compare(const char *name, Kernel *ours, Kernel *plain) {
  static const int PLACES[][2] = {{100, 200}, {0, 200}, {3, 200}, {100, 10}, {100, 195}};
  for (unsigned seed = 0; seed < 400; seed++) {
    double found[300], expected[300];
    const int *at = PLACES[seed % 8 < 4 ? 0 : seed % 5];
    fill(found, 300, seed);
    if (seed % 3 == 0) found[seed % 2 ? seed / 3 % N * (N + 1) : seed * 7 % 210] = SPECIALS[seed / 3 % 7];
    if (seed % 50 == 1) memset(found, 0, N * N * sizeof(double));
    memcpy(expected, found, sizeof found);
    errno = 0;
    int status = ours(found, found + at[0], found + at[1]), error = errno;
    errno = 0;
    int is_same = status == plain(expected, expected + at[0], expected + at[1]) && error == errno;
    for (int n = 0; n < 300; n++)
      is_same &= isnan(expected[n]) ? isnan(found[n]) : !memcmp(found + n, expected + n, sizeof(double));
    if (!is_same) fprintf(stderr, "%s differs with seed %u\n", name, seed);
    assert(is_same);
  }
}

static void check_untouched_memory(void) {
  char *pages = mmap(0, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  double a[N * N], b[N * N];
  fill(a, N * N, 1), fill(b, N * N, 2), fill((double *)pages, PAGE / 4, 3);
  mprotect(pages + PAGE, PAGE, PROT_NONE);
  a[3 * (N + 1)] = 0; // so that only three elements of the vector are read
  assert(substitute_until_singular((matrix *)a, (matrix *)b, (double *)(pages + PAGE) - 3) == 3);
  mprotect(pages, PAGE, PROT_READ);
  assert(clip_large((matrix *)a, (matrix *)b, (double *)pages) == 0);
}

int main(void) {
#define COMPARE(name) compare(#name, (Kernel *)name, (Kernel *)plain_##name)
  COMPARE(cholesky), COMPARE(substitute_until_singular), COMPARE(clip_large), COMPARE(first_nonzero_pivot);
  COMPARE(permuted_solve), COMPARE(complete_pivoting), COMPARE(built_before_loop), COMPARE(changed_by_call);
  COMPARE(scaled_zeros), COMPARE(sign_of_zero), COMPARE(copy_then_restore);
  check_untouched_memory();
}
#else

KERNEL(cholesky) {
  for (int i = 0; i < N; i++)
    for (int j = 0; j <= i; j++) {
      double s = AT(*a, i, j);
      for (int k = 0; k < j; k++) s -= AT(*b, i, k) * AT(*b, j, k);
      AT(*b, i, j) = i == j ? sqrt(s) : s / AT(*b, j, j);
    }
  return 0;
}

KERNEL(substitute_until_singular) {
  for (int i = 0; i < N; i++) {
    if (AT(*a, i, i) == 0) return i;
    double s = v[i];
    for (int k = 0; k < i; k++) s -= AT(*a, i, k) * AT(*b, k, 0);
    AT(*b, i, 0) = s / AT(*a, i, i);
  }
  return N;
}

KERNEL(clip_large) {
  for (int j = 0; j < N; j++) {
    for (int i = 0; i < N; i++) AT(*b, i, j) = AT(*a, i, j) * v[j] + 1;
    if (v[j] > 100) v[j] = 100;
  }
  return 0;
}

KERNEL(first_nonzero_pivot) {
  int swaps = 0;
  for (int k = 0; k < N; k++) {
    int p = k;
    double seen = 0;
    for (; p < N; p++)
      if ((seen = fabs(AT(*a, p, k))) > 0.8) break;
    if (p == N) return -1;
    v[k] = seen, swaps += p != k;
    for (int j = 0; j < N; j++) {
      double held = AT(*a, p, j);
      AT(*a, p, j) = AT(*a, k, j), AT(*a, k, j) = held;
    }
    for (int i = k + 1; i < N; i++) {
      double factor = AT(*a, i, k) / AT(*a, k, k);
      if (factor != 0)
        for (int j = k; j < N; j++) AT(*a, i, j) -= factor * AT(*a, k, j);
    }
  }
  return swaps;
}

KERNEL(permuted_solve) {
  MATRIX lu = *a;
  int order[N];
  for (int i = 0; i < N; i++) order[i] = i;
  for (int k = 0; k < N; k++) {
    int p = k;
    for (int i = k + 1; i < N; i++)
      if (fabs(AT(lu, i, k) * AT(*b, i, 0)) >= fabs(AT(lu, p, k) * AT(*b, p, 0))) p = i;
    int row = order[p];
    order[p] = order[k], order[k] = row;
    for (int j = 0; p != k && j < N; j++) {
      double held = AT(lu, k, j);
      AT(lu, k, j) = AT(lu, p, j), AT(lu, p, j) = held;
    }
    for (int i = k + 1; i < N; i++) {
      AT(lu, i, k) /= AT(lu, k, k);
      for (int j = k + 1; j < N; j++) AT(lu, i, j) -= AT(lu, i, k) * AT(lu, k, j);
    }
  }
  for (int i = 0; i < N; i++) {
    v[i] = AT(*b, order[i], 1);
    for (int k = 0; k < i; k++) v[i] -= AT(lu, i, k) * v[k];
  }
  return order[0];
}

KERNEL(complete_pivoting) {
  for (int k = 0; k < 3; k++) {
    int p = k, q = k;
    for (int j = k; j < 4; j++)
      for (int i = k; i < 4; i++)
        if (fabs(AT(*a, i, j)) > fabs(AT(*a, p, q))) p = i, q = j;
    for (int i = 0; i < 4; i++) AT(*a, i, k) = AT(*a, i, q) / AT(*a, p, q);
  }
  return 0;
}

KERNEL(built_before_loop) {
  MATRIX f;
  for (int j = 0; j < N; j++)
    for (int i = 0; i < N; i++) AT(f, i, j) = i == j ? 1 : j == i + 2 ? v[i] : 0;
  int steps = v[0] > 0 ? 3 : 2;
  for (int t = 0; t < steps; t++) *b = TIMES(*a, f), *a = TIMES(*b, f);
  return 0;
}

KERNEL(changed_by_call) {
  MATRIX f;
  remember(&f);
  for (int j = 0; j < N; j++)
    for (int i = 0; i < N; i++) AT(f, i, j) = i == j;
  meddle();
  *b = TIMES(*a, f);
  return 0;
}

KERNEL(scaled_zeros) {
  MATRIX f, g;
  for (int j = 0; j < N; j++)
    for (int i = 0; i < N; i++) AT(f, i, j) = (i == j) + v[0] * (j == i + 1), AT(g, i, j) = -AT(*a, i, j) * (i == j);
  *b = TIMES(TIMES(f, g), *a);
  return 0;
}

KERNEL(sign_of_zero) {
  MATRIX d;
  for (int j = 0; j < N; j++)
    for (int i = 0; i < N; i++) AT(d, i, j) = i == j ? -v[i] : 0;
  MATRIX twice = TIMES(TIMES(*a, d), d);
  for (int j = 0; j < N; j++)
    for (int i = 0; i < N; i++) AT(*b, i, j) = j % 2 ? 1 / AT(twice, i, j) : AT(twice, i, j) + AT(*a, j, i);
  return 0;
}

KERNEL(copy_then_restore) {
  MATRIX old = *b, scaled = *a;
  for (int j = 0; j < N; j++)
    for (int i = j; i < N; i++) AT(scaled, i, j) /= AT(old, j, j);
  *a = scaled;
  *b = old;
  return 0;
}
#endif
