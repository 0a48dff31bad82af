#include <stdint.h>

// A signed inclusive range from below zero, which counts.
// x: len=n+3; x: range=0..3
int32_t inclusive_count(long n, const uint8_t *x) {
  int32_t count = 0;
  for (long at = -2;;) {
    long more = at < n;
    count += x[at + 2] == 1;
    at += more;
    if (!more || at > n) return count;
  }
}
