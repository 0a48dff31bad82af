#include <stdint.h>

// An index that wraps by a remainder.
// key: len=500; size: range=300..500
void xor_with_key(long n, uint8_t *restrict out, const uint8_t *restrict key, uint64_t size) {
  for (uint64_t i = 0; i < (uint64_t)n; i++) out[i] ^= key[i % size];
}
