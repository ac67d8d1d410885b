// On x86 the lanes of a long double matrix are 10 bytes apart, and an array's elements 16.
typedef long double m __attribute__((matrix_type(2, 2)));
struct wrapped { m value; };

#define APART __attribute__((noinline))
APART void load(m *p, long double *from) { *p = __builtin_matrix_column_major_load(from, 2, 2, 2); }
APART void square(m *p) { *p = *p * *p; }
APART long double get(m *p, int i, int j) { return (*p)[i][j]; }
APART long double corner(m *p) { return (*p)[1][1]; }
APART long double get_copy(struct wrapped *p, int i) { struct wrapped copy = *p; return copy.value[i & 1][1]; }
APART void set(m *p, int i, long double x) { (*p)[i & 1][1] = x; }
APART void set_corner(m *p, long double x) { (*p)[1][1] = x; }

struct wrapped a;
long double cells[] = {1, 2, 3, 4};
volatile int zero = 0, one = 1;

int main(void) {
  load(&a.value, cells);
  if (get(&a.value, one, one) != 4 || corner(&a.value) != 4 || get_copy(&a, zero) != 3)
    return 1;
  set(&a.value, zero, 5);
  set_corner(&a.value, 6);
  if (get(&a.value, zero, one) != 5 || get(&a.value, one, one) != 6)
    return 2;
  square(&a.value);
  return corner(&a.value) != 2 * 5 + 6 * 6 ? 3 : 0;
}
