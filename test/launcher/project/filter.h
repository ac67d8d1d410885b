#pragma once

enum { N = 13 };
typedef double matrix __attribute__((matrix_type(N, N)));

#ifdef __cplusplus
extern "C" {
#endif
void product(const matrix *a, const matrix *b, matrix *c);
// Returns whether the covariance was accepted.
int propagate(const matrix *f, matrix *p);
#ifdef __cplusplus
}
#endif
