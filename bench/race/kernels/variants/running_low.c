#include <stdint.h>

// A scan of float minima, which keeps the first of equal zeros.
void running_low(long n, float *restrict out, const float *restrict x, float low) {
  for (long i = 0; i < n; i++) out[i] = low = x[i] < low ? x[i] : low;
}
