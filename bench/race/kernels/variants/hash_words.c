#include <stdint.h>

// A 64-bit polynomial hash.
uint64_t hash_words(long n, const uint32_t *a) {
  uint64_t h = 5381;
  for (long i = 0; i < n; i++) h = (h + a[i]) * 0x100000001b3u;
  return h;
}
