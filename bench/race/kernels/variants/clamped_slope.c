#include <stdint.h>

// An index that is clamped at both edges.
void clamped_slope(long n, float *restrict out, const float *restrict x) {
  for (long i = 0; i < n; i++) out[i] = x[i + 1 < n ? i + 1 : n - 1] - x[i > 0 ? i - 1 : 0];
}
