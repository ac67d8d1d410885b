/* BLASFEO's BLAS interface, which takes column-major operands as they are. */
#include <blasfeo.h>

#include "library.h"

#define WAY(transposed) ((transposed) ? "t" : "n")

#define GEMM(letter, Element)                                                                         \
  static void run_##letter##gemm(Product *p, Element *a, Element *b, Element *c) {                    \
    blasfeo_blas_##letter##gemm(WAY(p->transpose_a), WAY(p->transpose_b), &p->m, &p->n, &p->k,        \
                                &(Element){1}, a, &p->lda, b, &p->ldb, &(Element){p->accumulate}, c,  \
                                &p->m);                                                               \
  }

GEMM(s, float)
GEMM(d, double)

bool bind_product(Product *p, Call *call) {
  if (!blasfeo_is_init())
    blasfeo_init(); /* or each large product allocates its own buffer */
  *call = (Call){p->is_double ? (Function)run_dgemm : (Function)run_sgemm, {p, p->a, p->b, p->c}};
  return true;
}

static void run_dtranspose(Transpose *t, double *a, double *c) {
  blasfeo_blas_dgetr(&t->rows, &t->columns, a, &t->rows, c, &t->columns);
}

bool bind_transpose(Transpose *t, Call *call) {
  *call = (Call){(Function)run_dtranspose, {t, t->a, t->c}};
  return t->is_double;
}

const char *version(void) { return "BLAS interface"; }
