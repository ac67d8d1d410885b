// Matrix variables to watch in a debugger. It is C, and with -DWRAPPED C++ with a wrapper class.
typedef double raw __attribute__((matrix_type(N, N)));
#ifdef WRAPPED
struct matrix {
  raw m;
  matrix operator*(const matrix &other) const { return {m * other.m}; }
  matrix operator+(const matrix &other) const { return {m + other.m}; }
};
#define AT(x, i, j) (x).m[i][j]
#else
typedef raw matrix;
#define AT(x, i, j) (x)[i][j]
#endif
#define APART __attribute__((noinline))

volatile double sink;
APART void pause_here(void) { sink = 0; }
APART void look_at(matrix *m) { sink = AT(*m, 1, 1); }

APART void watch_reused_buffers(matrix *x, matrix *y) {
  matrix first = *x * *y;
  pause_here();
  matrix second = first * first + *y;
  pause_here();
  matrix third = second * second;
  pause_here();
  *x = third * *y;
}

APART void watch_no_calls(matrix *x, matrix *y) {
  matrix a = *x * *y;
  matrix b = a + *y;
  matrix c = b * b;
  matrix d = c + a + b;
  matrix e = d + c;
  *x = e + d;
  *y = *y + e;
  sink = AT(c, 1, 1) + AT(d, 0, 2);
}

APART void watch_partly_used(matrix *x, matrix *y) {
  matrix product = *x * *y;
  pause_here();
  sink = AT(product, 1, 2);
  pause_here();
}

APART void watch_loop(matrix *x, matrix *y, int n) {
  matrix carried = *x + *y;
  for (int i = 0; i < n; i++) {
    matrix old = carried;
    pause_here();
    carried = carried * *y;
    pause_here();
    AT(carried, i, i) = 7;
    pause_here();
    if (i & 1)
      carried = carried + old;
  }
  *x = carried;
}

APART void watch_address_taken(matrix *x, matrix *y) {
  matrix escaping = *x * *y;
  pause_here();
  look_at(&escaping);
  escaping = escaping + *y;
  look_at(&escaping);
}

// Under -g, the record for `late` names a value after its last use, when its buffer holds another.
APART void watch_late_copy(matrix *x, matrix *y, int n) {
  matrix early = *x * *y;
  matrix changed = early;
  AT(changed, n, n) = 3;
  pause_here();
  matrix late = early;
  pause_here();
  *x = changed * changed;
}

matrix X, Y;
APART void fill(void) {
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++)
      AT(X, i, j) = (i * 3 + j) % 4 - 1, AT(Y, i, j) = (i + 2 * j) % 3 - (i == j);
}

int main(int count, char **arguments) {
  fill(), watch_reused_buffers(&X, &Y);
  fill(), watch_no_calls(&X, &Y);
  fill(), watch_partly_used(&X, &Y);
  fill(), watch_loop(&X, &Y, count + 1);
  fill(), watch_late_copy(&X, &Y, count);
  fill(), watch_address_taken(&X, &Y);
}
