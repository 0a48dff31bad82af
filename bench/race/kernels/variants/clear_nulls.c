#include <stdint.h>

// A bitmap whose bits are cleared under a condition.
// valid: len=(n+31)/32; tag: range=0..3
void clear_nulls(long n, uint32_t *restrict valid, const uint8_t *restrict tag) {
  for (long i = 0; i < n; i++)
    if (tag[i] == 0) valid[i >> 5] &= ~(1u << (i & 31));
}
