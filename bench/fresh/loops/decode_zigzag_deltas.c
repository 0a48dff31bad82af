// Restores a column that was stored as zigzag-coded differences.
// coded: range=0..5000
#include <stdint.h>

void decode_zigzag_deltas(long n, uint32_t *out, const uint32_t *coded, uint32_t first) {
  uint32_t value = first;
  for (long i = 0; i < n; i++) {
    value += (coded[i] >> 1) ^ -(coded[i] & 1);
    out[i] = value;
  }
}
