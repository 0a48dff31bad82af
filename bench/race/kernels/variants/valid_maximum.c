#include <stdint.h>

// A bitmap of 32-bit words as the mask of a maximum.
// valid: len=(n+31)/32
int16_t valid_maximum(long n, const int16_t *x, const uint32_t *valid) {
  int16_t most = INT16_MIN;
  for (long i = 0; i < n; i++)
    if (valid[i >> 5] & 1u << (i & 31) && x[i] > most) most = x[i];
  return most;
}
