#include <stdint.h>

// A 64-bit sum of squared differences of bytes.
uint64_t squared_error(long n, const uint8_t *a, const uint8_t *b) {
  uint64_t sum = 0;
  for (long i = 0; i < n; i++) sum += (a[i] - b[i]) * (a[i] - b[i]);
  return sum;
}
