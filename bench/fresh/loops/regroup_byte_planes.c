// Puts 32-bit values back together after a compressor stored their four bytes in separate quarters of a buffer.
// out: len=4*n; in: len=4*n
#include <stdint.h>

void regroup_byte_planes(long n, uint8_t *out, const uint8_t *in) {
  const uint8_t *g0 = in, *g1 = g0 + n, *g2 = g1 + n, *g3 = g2 + n;
  for (long i = 0; i < n; i++) {
    out[4 * i] = g0[i];
    out[4 * i + 1] = g1[i];
    out[4 * i + 2] = g2[i];
    out[4 * i + 3] = g3[i];
  }
}
