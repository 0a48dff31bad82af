// Quantizes transform coefficients in place and returns the position after the last one that is not zero.
// coef: range=-400..400; scale: range=200..2000; bias: range=10000..22000
#include <stdint.h>
#include <stdlib.h>

int32_t deadzone_quantize(long n, int16_t *restrict coef, const uint16_t *restrict scale, int32_t bias) {
  int end = 0;
  for (int i = 0; i < n; i++) {
    int level = (abs(coef[i]) * scale[i] + bias) >> 16;
    coef[i] = coef[i] < 0 ? -level : level;
    if (level) end = i + 1;
  }
  return end;
}
