template <int R, int C> struct Matrix {
  using Raw = double __attribute__((matrix_type(R, C)));
  Raw m;
  Matrix<C, R> transposed() const { return {__builtin_matrix_transpose(m)}; }
  Matrix operator+(const Matrix &other) const { return {m + other.m}; }
  template <int K> Matrix<R, K> operator*(const Matrix<C, K> &other) const { return {m * other.m}; }
  static Matrix identity() {
    Matrix made;
    for (int j = 0; j < C; j++)
      for (int i = 0; i < R; i++) made.m[i][j] = i == j;
    return made;
  }
};

struct Filter {
  Matrix<12, 12> P, Q;
  void predict(double dt);
};

void Filter::predict(double dt) {
  Matrix<12, 12> F = Matrix<12, 12>::identity();
  for (int i = 0; i < 6; i++) F.m[i][i + 6] = dt;
  P = F * P * F.transposed() + Q;
}
