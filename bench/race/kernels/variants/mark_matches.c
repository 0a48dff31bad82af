#include <stdint.h>

// A bitmap that is written bit by bit, set or cleared.
// bits: len=(n+7)/8
void mark_matches(long n, uint8_t *restrict bits, const int32_t *restrict x, int32_t least) {
  for (long i = 0; i < n; i++) bits[i >> 3] = (bits[i >> 3] & ~(1 << (i & 7))) | (x[i] >= least) << (i & 7);
}
