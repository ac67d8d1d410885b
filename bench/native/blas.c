/* The BLAS interface, built once for OpenBLAS and once, with -DMKL, for MKL. */
#include "library.h"

#ifdef MKL
#define MKL_DIRECT_CALL_SEQ /* skips argument checks and the threading layer */
#include <mkl.h>
#define TRANSPOSE_COPY(letter, ...) mkl_##letter##omatcopy('C', 'T', __VA_ARGS__)

const char *version(void) {
  static char text[200];
  mkl_get_version_string(text, sizeof text - 1);
  return text;
}
#else
#include <cblas.h>
#define TRANSPOSE_COPY(letter, ...) cblas_##letter##omatcopy(CblasColMajor, CblasTrans, __VA_ARGS__)

const char *version(void) { return openblas_get_config(); }
#endif

#define WAY(transposed) ((transposed) ? CblasTrans : CblasNoTrans)

#define ROUTINES(letter, Element)                                                                     \
  static void run_##letter##gemm(const Product *p, const Element *a, const Element *b, Element *c) {  \
    cblas_##letter##gemm(CblasColMajor, WAY(p->transpose_a), WAY(p->transpose_b), p->m, p->n, p->k,   \
                         1, a, p->lda, b, p->ldb, p->accumulate, c, p->m);                            \
  }                                                                                                   \
  static void run_##letter##gemv(const Product *p, const Element *a, const Element *b, Element *c) {  \
    cblas_##letter##gemv(CblasColMajor, CblasNoTrans, p->m, p->k, 1, a, p->lda, b, 1, p->accumulate,  \
                         c, 1);                                                                       \
  }                                                                                                   \
  static void run_##letter##transpose(const Transpose *t, const Element *a, Element *c) {             \
    TRANSPOSE_COPY(letter, t->rows, t->columns, 1, a, t->rows, c, t->columns);                        \
  }

ROUTINES(s, float)
ROUTINES(d, double)

bool bind_product(Product *p, Call *call) {
  Function gemm = p->is_double ? (Function)run_dgemm : (Function)run_sgemm;
  Function gemv = p->is_double ? (Function)run_dgemv : (Function)run_sgemv;
  *call = (Call){p->n == 1 && !p->transpose_a ? gemv : gemm, {p, p->a, p->b, p->c}};
  return true;
}

bool bind_transpose(Transpose *t, Call *call) {
  *call = (Call){t->is_double ? (Function)run_dtranspose : (Function)run_stranspose, {t, t->a, t->c}};
  return true;
}
