#include <stdint.h>

// Fletcher's sums of 32-bit words.
uint64_t fletcher64(long n, const uint32_t *a) {
  uint64_t low = 0, high = 0;
  for (long i = 0; i < n; i++) low += a[i], high += low;
  return high * 3 + low;
}
