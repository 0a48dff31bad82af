// Tests each key against a Bloom filter of 32768 bits with two hash functions.
// filter: len=512
#include <stdint.h>

void bloom_probe(long n, uint8_t *restrict maybe, const uint32_t *key, const uint64_t *filter) {
  for (long i = 0; i < n; i++) {
    uint32_t h1 = key[i] * 2654435761u >> 17;
    uint32_t h2 = key[i] * 2246822519u >> 17;
    maybe[i] = (filter[h1 / 64] >> (h1 % 64) & 1) && (filter[h2 / 64] >> (h2 % 64) & 1);
  }
}
