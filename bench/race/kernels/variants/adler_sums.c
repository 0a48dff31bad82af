#include <stdint.h>

// Sums of sums of bytes, both of which leave the loop.
// sums: len=2
void adler_sums(long n, uint32_t *restrict sums, const uint8_t *restrict x) {
  uint32_t low = sums[0], high = sums[1];
  for (long i = 0; i < n; i++) low += x[i], high += low;
  sums[0] = low, sums[1] = high;
}
