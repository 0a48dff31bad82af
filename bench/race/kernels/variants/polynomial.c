#include <stdint.h>

// An outer loop around a polynomial in doubles.
// c: len=8; degree: range=7..7
void polynomial(long n, double *restrict y, const double *restrict x, const double *restrict c, int32_t degree) {
  for (long i = 0; i < n; i++) {
    double v = 0;
    for (int32_t k = degree; k >= 0; k--) v = v * x[i] + c[k];
    y[i] = v;
  }
}
