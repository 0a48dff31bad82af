#include <stdint.h>

// An inner loop of eight rounds, which is written out.
// bits: len=(n+7)/8
void pack_signs(long n, uint8_t *restrict bits, const int32_t *restrict x) {
  for (long i = 0; i < n / 8; i++) {
    unsigned byte = 0;
    for (int k = 0; k < 8; k++) byte |= (x[8 * i + k] > 0) << k;
    bits[i] = byte;
  }
}
