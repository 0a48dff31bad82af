#include <stdint.h>

// Compress of bytes, through a pointer.
// text: range=28..40
int64_t drop_spaces(long n, uint8_t *restrict out, const uint8_t *restrict text) {
  uint8_t *at = out;
  for (long i = 0; i < n; i++)
    if (text[i] != 32) *at++ = text[i];
  return at - out;
}
