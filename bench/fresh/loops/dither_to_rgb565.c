// Converts a row of XRGB pixels for a 16-bit display, with an ordered dither of period four.
// pattern: len=4 range=0..7
#include <stdint.h>

void dither_to_rgb565(long n, uint16_t *out, const uint32_t *in, const uint8_t *pattern) {
  for (long x = 0; x < n; x++) {
    int d = pattern[x & 3];
    int r = (in[x] >> 16 & 255) + d, g = (in[x] >> 8 & 255) + d / 2, b = (in[x] & 255) + d;
    if (r > 255) r = 255;
    if (g > 255) g = 255;
    if (b > 255) b = 255;
    out[x] = (r >> 3) << 11 | (g >> 2) << 5 | b >> 3;
  }
}
