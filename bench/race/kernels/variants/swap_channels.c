#include <stdint.h>

// A group that only changes the order of its members.
// out: len=4*n; in: len=4*n
void swap_channels(long n, uint8_t *restrict out, const uint8_t *restrict in) {
  for (long i = 0; i < n; i++)
    for (int k = 0; k < 4; k++) out[4 * i + k] = in[4 * i + (k == 3 ? 3 : 2 - k)];
}
