#include <stdint.h>

// A scan of bytes by exclusive or, in place.
void undo_xor(long n, uint8_t *a, uint8_t state) {
  for (long i = 0; i < n; i++) a[i] = state ^= a[i];
}
