// Reads little-endian 24-bit samples from a WAV file as floats.
// raw: len=3*n
#include <stdint.h>

void pcm24_to_float(long n, float *out, const uint8_t *raw) {
  for (long i = 0; i < n; i++) {
    int32_t s = raw[3 * i] | raw[3 * i + 1] << 8 | raw[3 * i + 2] << 16;
    if (s & 0x800000) s -= 0x1000000;
    out[i] = s / 8388608.0f;
  }
}
