#include <stdint.h>

// An inclusive range with a 32-bit index, which stores.
// out: len=n+1; x: len=n+1
void inclusive_scale(long n, float *restrict out, const float *restrict x) {
  for (uint32_t at = 0, last = n, more = 1; more && at <= last; at += more) {
    more = at < last;
    out[at] = x[at] * 3;
  }
}
