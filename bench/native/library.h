/* What a library's adapter offers. Both functions do all the work that can be done ahead of the call,
 * fill in `call`, and return false if the library cannot do the job. Matrices are dense and column-major.
 * What they allocate lives as long as the process. */
#include <stdbool.h>
#include <stdlib.h>

#include "call.h"

/* c (m x n) = or += a (m x k) * b (k x n), where a transposed operand is stored the other way round. */
typedef struct {
  int is_double, transpose_a, transpose_b, accumulate, m, k, n, lda, ldb;
  void *a, *b, *c;
} Product;

/* c = the transpose of a (rows x columns). */
typedef struct {
  int is_double, rows, columns;
  void *a, *c;
} Transpose;

/* The caller keeps `p` and `t` alive for as long as `call`. */
bool bind_product(Product *p, Call *call);
bool bind_transpose(Transpose *t, Call *call);

const char *version(void);
