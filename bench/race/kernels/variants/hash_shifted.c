#include <stdint.h>

// A hash whose factor is written as a shift.
uint16_t hash_shifted(long n, const uint16_t *a) {
  uint16_t h = 1;
  for (long i = 0; i < n; i++) h = (uint16_t)((h << 5) + h - a[i]);
  return h;
}
