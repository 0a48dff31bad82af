#include <stdint.h>

// A saturating sum of 64 bits.
uint64_t saturating_u64(long n, const uint64_t *a, uint64_t total) {
  for (long i = 0; i < n; i++) {
    uint64_t next = total + (a[i] >> 12);
    total = next < total ? UINT64_MAX : next;
  }
  return total;
}
