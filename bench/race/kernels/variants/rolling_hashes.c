#include <stdint.h>

// A linear recurrence whose every value is stored.
void rolling_hashes(long n, uint32_t *restrict out, const uint8_t *restrict text) {
  uint32_t h = 0;
  for (long i = 0; i < n; i++) out[i] = h = h * 257 + text[i];
}
