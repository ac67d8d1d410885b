typedef float Matrix __attribute__((matrix_type(3, 3)));

static Matrix square(Matrix m) { return m * m; }

void square_in_place(Matrix *m) {
  *m = square(*m);
}
