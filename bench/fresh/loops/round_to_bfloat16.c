// Narrows floats to bfloat16, rounding to nearest even and keeping NaNs quiet.
#include <stdint.h>

void round_to_bfloat16(long n, uint16_t *out, const float *in) {
  for (long i = 0; i < n; i++) {
    union { float f; uint32_t u; } v = {in[i]};
    if ((v.u & 0x7fffffff) > 0x7f800000) out[i] = v.u >> 16 | 0x40;
    else out[i] = (v.u + 0x7fff + (v.u >> 16 & 1)) >> 16;
  }
}
