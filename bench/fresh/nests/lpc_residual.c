// Subtracts a linear prediction from each audio sample, as a lossless encoder does.
// sample: len=n+12 range=-32768..32767; coef: len=12 range=-2048..2047; order: range=8..12; shift: range=9..12
#include <stdint.h>

void lpc_residual(long n, int32_t *restrict residual, const int32_t *restrict sample, const int32_t *restrict coef, int32_t order, int32_t shift) {
  const int32_t *data = sample + order;
  for (long i = 0; i < n; i++) {
    int64_t prediction = 0;
    for (int j = 0; j < order; j++) prediction += (int64_t)coef[j] * data[i - j - 1];
    residual[i] = data[i] - (int32_t)(prediction >> shift);
  }
}
