#include <stdint.h>

// Expand into a sum, with nothing stored.
// present: range=0..1; packed: range=-999..999; x: range=-999..999
int64_t sparse_dot(long n, const int64_t *packed, const int32_t *x, const uint8_t *present) {
  int64_t total = 0;
  for (long i = 0, next = 0; i < n; i++)
    if (present[i]) total += packed[next++] * x[i];
  return total;
}
