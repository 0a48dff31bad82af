#include <stdint.h>

// A hash that rotates, which is linear over exclusive or.
uint32_t hash_rotated(long n, const uint32_t *a) {
  uint32_t h = 9;
  for (long i = 0; i < n; i++) h = (h << 5 | h >> 27) ^ a[i];
  return h;
}
