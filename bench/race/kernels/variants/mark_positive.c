#include <stdint.h>

// A bitmap of 64-bit words, whose bits are only ever set.
// bits: len=(n+63)/64
void mark_positive(long n, uint64_t *restrict bits, const float *restrict x) {
  for (long i = 0; i < n; i++) bits[i / 64] |= (uint64_t)(x[i] > 0) << (i % 64);
}
