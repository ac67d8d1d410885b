#include "filter.h"

int products;
int unused_counter = 1;

int unused_function(void) { return unused_counter++; }

void product(const matrix *a, const matrix *b, matrix *c) {
  products++;
  *c = *a * *b;
}
