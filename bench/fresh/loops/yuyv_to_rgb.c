// Converts a webcam's packed YUYV pixel pairs to 24-bit RGB.
// rgb: len=6*n; yuyv: len=4*n
#include <stdint.h>

static inline uint8_t clip(int v) { return v < 0 ? 0 : v > 255 ? 255 : v; }

void yuyv_to_rgb(long n, uint8_t *rgb, const uint8_t *yuyv) {
  for (long i = 0; i < n; i++) {
    int y0 = 298 * (yuyv[0] - 16), u = yuyv[1] - 128;
    int y1 = 298 * (yuyv[2] - 16), v = yuyv[3] - 128;
    int r = 409 * v + 128, g = -100 * u - 208 * v + 128, b = 516 * u + 128;
    *rgb++ = clip((y0 + r) >> 8);
    *rgb++ = clip((y0 + g) >> 8);
    *rgb++ = clip((y0 + b) >> 8);
    *rgb++ = clip((y1 + r) >> 8);
    *rgb++ = clip((y1 + g) >> 8);
    *rgb++ = clip((y1 + b) >> 8);
    yuyv += 4;
  }
}
