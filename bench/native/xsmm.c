/* libxsmm's generated kernels. */
#include <libxsmm.h>

#include "library.h"

bool bind_product(Product *p, Call *call) {
  if (p->transpose_a)
    return false;
  int flags = p->transpose_b ? LIBXSMM_GEMM_FLAG_TRANS_B : LIBXSMM_GEMM_FLAG_NONE;
  int prefetch = LIBXSMM_GEMM_PREFETCH_NONE;
  Function kernel =
      p->is_double ? (Function)libxsmm_dmmdispatch(p->m, p->n, p->k, &p->lda, &p->ldb, &p->m, &(double){1},
                                                   &(double){p->accumulate}, &flags, &prefetch)
                   : (Function)libxsmm_smmdispatch(p->m, p->n, p->k, &p->lda, &p->ldb, &p->m, &(float){1},
                                                   &(float){p->accumulate}, &flags, &prefetch);
  *call = (Call){kernel, {p->a, p->b, p->c}};
  return kernel != NULL;
}

static unsigned element_bytes(const Transpose *t) { return t->is_double ? sizeof(double) : sizeof(float); }

static void general_transpose(const Transpose *t, const void *a, void *c) {
  libxsmm_otrans(c, a, element_bytes(t), t->rows, t->columns, t->rows, t->columns);
}

bool bind_transpose(Transpose *t, Call *call) {
  libxsmm_descriptor_blob blob;
  libxsmm_init();
  Function kernel = (Function)libxsmm_dispatch_trans(
      libxsmm_trans_descriptor_init(&blob, element_bytes(t), t->rows, t->columns, t->columns));
  *call = kernel ? (Call){kernel, {t->a, &t->rows, t->c, &t->columns}}
                 : (Call){(Function)general_transpose, {t, t->a, t->c}};
  return true;
}

const char *version(void) { return LIBXSMM_VERSION; }
