typedef double square __attribute__((matrix_type(6, 6)));
typedef double sides __attribute__((matrix_type(6, 8)));

void substitute(const square *l, sides *b) {
  for (int c = 0; c < 8; c++)
    for (int i = 0; i < 6; i++) {
      double s = (*b)[i][c];
      for (int k = 0; k < i; k++) s -= (*l)[i][k] * (*b)[k][c];
      (*b)[i][c] = s / (*l)[i][i];
    }
}

typedef double wide __attribute__((matrix_type(16, 16)));

int eliminate(wide *a) {
  for (int k = 0; k < 16; k++) {
    if ((*a)[k][k] == 0) return 0;
    for (int i = k + 1; i < 16; i++) {
      double factor = (*a)[i][k] / (*a)[k][k];
      for (int j = k + 1; j < 16; j++) (*a)[i][j] -= factor * (*a)[k][j];
    }
  }
  return 1;
}

void first_columns(wide *a, int n) {
  for (int j = 0; j < n; j++)
    for (int i = j; i < n; i++) (*a)[i][j] /= (*a)[j][j];
}
