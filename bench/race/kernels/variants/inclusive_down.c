#include <stdint.h>

// An inclusive range that is reversed.
// x: len=n+1
uint64_t inclusive_down(long n, const uint16_t *x) {
  uint64_t total = 0;
  for (uint64_t at = n;;) {
    uint64_t more = at > 0;
    total += x[at];
    at -= more;
    if (!more) return total;
  }
}
