#include <stdint.h>

// A sum of running sums that looks before it adds.
uint32_t area_before(long n, const int16_t *a, uint32_t level) {
  uint32_t area = 0;
  for (long i = 0; i < n; i++) area += level, level += a[i];
  return area;
}
