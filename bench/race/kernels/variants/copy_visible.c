#include <stdint.h>

// A bitmap as the mask of a store of words.
// hidden: len=(n+7)/8
void copy_visible(long n, uint16_t *restrict out, const uint16_t *restrict a, const uint8_t *restrict hidden) {
  for (long i = 0; i < n; i++)
    if (!(hidden[i >> 3] & 1 << (i & 7))) out[i] = a[i];
}
