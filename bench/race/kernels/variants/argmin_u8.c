#include <stdint.h>

// The first index of the least byte.
int64_t argmin_u8(long n, const uint8_t *a) {
  uint8_t least = 255;
  int64_t where = 0;
  for (long i = 0; i < n; i++)
    if (a[i] < least) least = a[i], where = i;
  return where;
}
