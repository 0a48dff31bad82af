// Halves a quantized channels-last sequence by taking the maximum over windows of three steps.
// out: len=(n/4)*48; in: len=(2*(n/4)+1)*48; channels: range=48..48; window: range=3..3
#include <stdint.h>

void max_pool_int8(long n, int8_t *out, const int8_t *in, int32_t channels, int32_t window) {
  for (long t = 0; t < n / 4; t++)
    for (int c = 0; c < channels; c++) {
      int8_t best = -128;
      for (int k = 0; k < window; k++) {
        int8_t v = in[(2 * t + k) * channels + c];
        if (v > best) best = v;
      }
      out[t * channels + c] = best;
    }
}
