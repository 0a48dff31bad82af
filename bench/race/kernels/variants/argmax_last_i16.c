#include <stdint.h>

// The last index of the greatest 16-bit value.
int32_t argmax_last_i16(long n, const int16_t *a) {
  int16_t best = INT16_MIN;
  int32_t where = -1;
  for (int32_t i = 0; i < (int32_t)n; i++)
    if (a[i] >= best) best = a[i], where = i;
  return where;
}
