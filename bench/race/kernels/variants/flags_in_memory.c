#include <stdint.h>

// Flags gathered in memory while the loop also stores.
// seen: len=1
void flags_in_memory(long n, uint32_t *seen, uint32_t *out, const uint32_t *a) {
  for (long i = 0; i < n; i++) *seen |= a[i], out[i] = a[i] >> 1;
}
