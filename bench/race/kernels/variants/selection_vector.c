#include <stdint.h>

// Compress of indices, with a 32-bit counter.
int32_t selection_vector(long n, int32_t *restrict rows, const float *restrict x) {
  int32_t kept = 0;
  for (long i = 0; i < n; i++)
    if (x[i] < 10) rows[kept++] = (int32_t)i;
  return kept;
}
