#include <stdint.h>

// A saturating sum of bytes into 16 bits.
uint16_t saturating_u16(long n, const uint8_t *a, uint16_t total) {
  for (long i = 0; i < n; i++) {
    uint32_t next = total + a[i];
    total = next > 65535 ? 65535 : next;
  }
  return total;
}
