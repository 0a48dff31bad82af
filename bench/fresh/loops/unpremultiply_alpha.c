// Divides the colours of RGBA pixels by their alpha before an image is saved.
// pixel: len=4*n
#include <stdint.h>

void unpremultiply_alpha(long n, uint8_t *pixel) {
  for (long i = 0; i < n; i++, pixel += 4) {
    unsigned a = pixel[3];
    if (a == 0 || a == 255) continue;
    unsigned r = pixel[0] * 255 / a, g = pixel[1] * 255 / a, b = pixel[2] * 255 / a;
    pixel[0] = r > 255 ? 255 : r;
    pixel[1] = g > 255 ? 255 : g;
    pixel[2] = b > 255 ? 255 : b;
  }
}
