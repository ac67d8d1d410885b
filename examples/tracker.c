/* The predict step of a constant-velocity Kalman filter. F is the identity plus six entries. */
typedef double matrix __attribute__((matrix_type(12, 12)));

void predict(matrix *P, const matrix *Q, double dt) {
  matrix F;
  for (int j = 0; j < 12; j++)
    for (int i = 0; i < 12; i++) F[i][j] = i == j ? 1 : j == i + 6 ? dt : 0;
  *P = F * *P * __builtin_matrix_transpose(F) + *Q;
}
