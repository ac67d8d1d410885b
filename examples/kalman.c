// The predict step of a Kalman filter with twelve states.

typedef double Matrix __attribute__((matrix_type(12, 12)));
typedef double Vector __attribute__((matrix_type(12, 1)));

void predict(Vector *x, Matrix *P, const Matrix *F, const Matrix *Q) {
  *P = *F * *P * __builtin_matrix_transpose(*F) + *Q;
  *x = *F * *x;
}
