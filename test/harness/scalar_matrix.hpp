// clang's matrix types as plain arrays and loops, so that the same source compiles to its scalar twin.

template <class T, int Rows, int Columns> struct Matrix {
  T elements[Rows * Columns];

  struct Row {
    T *first;
    T &operator[](long column) const { return first[column * Rows]; }
  };
  Row operator[](long row) const { return {const_cast<T *>(elements) + row}; }

  template <class Other> explicit operator Matrix<Other, Rows, Columns>() const {
    Matrix<Other, Rows, Columns> result;
    for (int i = 0; i < Rows * Columns; i++) result.elements[i] = (Other)elements[i];
    return result;
  }

#define ELEMENT_WISE(op, Operand, element) \
  friend Matrix operator op(Matrix left, Operand right) { \
    for (int i = 0; i < Rows * Columns; i++) left.elements[i] = left.elements[i] op element; \
    return left; \
  } \
  void operator op##=(Operand right) { *this = *this op right; }
  ELEMENT_WISE(+, Matrix, right.elements[i])
  ELEMENT_WISE(-, Matrix, right.elements[i])
  ELEMENT_WISE(+, T, right)
  ELEMENT_WISE(*, T, right)
  ELEMENT_WISE(/, T, right)
#undef ELEMENT_WISE
};

// Sums in order of k, starting from the first product.
template <class T, int Rows, int Inner, int Columns>
Matrix<T, Rows, Columns> operator*(Matrix<T, Rows, Inner> left, Matrix<T, Inner, Columns> right) {
  Matrix<T, Rows, Columns> result;
  for (int i = 0; i < Rows; i++)
    for (int j = 0; j < Columns; j++) {
      T sum = left[i][0] * right[0][j];
      for (int k = 1; k < Inner; k++) sum += left[i][k] * right[k][j];
      result[i][j] = sum;
    }
  return result;
}

template <class T, int Rows, int Columns> Matrix<T, Columns, Rows> transposed(Matrix<T, Rows, Columns> matrix) {
  Matrix<T, Columns, Rows> result;
  for (int i = 0; i < Rows; i++)
    for (int j = 0; j < Columns; j++) result[j][i] = matrix[i][j];
  return result;
}

template <int Rows, int Columns, class T> Matrix<T, Rows, Columns> loaded(const T *data, long stride) {
  Matrix<T, Rows, Columns> result;
  for (int i = 0; i < Rows; i++)
    for (int j = 0; j < Columns; j++) result[i][j] = data[i + j * stride];
  return result;
}

template <class T, int Rows, int Columns> void store(Matrix<T, Rows, Columns> matrix, T *data, long stride) {
  for (int i = 0; i < Rows; i++)
    for (int j = 0; j < Columns; j++) data[i + j * stride] = matrix[i][j];
}

#define __builtin_matrix_transpose transposed
#define __builtin_matrix_column_major_load(data, rows, columns, stride) loaded<rows, columns>(data, stride)
#define __builtin_matrix_column_major_store store
