/* MKL's generated GEMM kernels. */
#include <mkl.h>

#include "library.h"

#define WAY(transposed) ((transposed) ? MKL_TRANS : MKL_NOTRANS)
#define CREATE(letter, jitter, p)                                                                     \
  mkl_jit_create_##letter##gemm(jitter, MKL_COL_MAJOR, WAY(p->transpose_a), WAY(p->transpose_b), p->m, \
                                p->n, p->k, 1, p->lda, p->ldb, p->accumulate, p->m)

bool bind_product(Product *p, Call *call) {
  void *jitter;
  if ((p->is_double ? CREATE(d, &jitter, p) : CREATE(s, &jitter, p)) == MKL_JIT_ERROR)
    return false;
  Function kernel = p->is_double ? (Function)mkl_jit_get_dgemm_ptr(jitter)
                                 : (Function)mkl_jit_get_sgemm_ptr(jitter);
  *call = (Call){kernel, {jitter, p->a, p->b, p->c}};
  return true;
}

bool bind_transpose(Transpose *t, Call *call) { return false; }

const char *version(void) { return "as MKL"; }
