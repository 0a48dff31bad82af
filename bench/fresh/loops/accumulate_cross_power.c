// Adds the products of two 16-bit antenna signals into 64-bit accumulators, one per bin.
// acc: range=-1000000000..1000000000
#include <stdint.h>

void accumulate_cross_power(long n, int64_t *acc, const int16_t *a, const int16_t *b) {
  for (int i = 0; i < n; i++) acc[i] += (int64_t)a[i] * b[i];
}
