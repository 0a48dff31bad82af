#include <stdint.h>

// Expand through a pointer, in bytes, under a comparison of wider lanes.
// level: range=-9..9
void spread_bytes(long n, uint8_t *restrict out, const uint8_t *restrict packed, const int16_t *restrict level) {
  for (long i = 0; i < n; i++) out[i] = level[i] > 0 ? *packed++ : 255;
}
