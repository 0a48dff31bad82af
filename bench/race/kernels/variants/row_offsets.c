#include <stdint.h>

// An exclusive scan that widens.
uint64_t row_offsets(long n, uint64_t *restrict offset, const uint32_t *restrict size) {
  uint64_t at = 0;
  for (long i = 0; i < n; i++) offset[i] = at, at += size[i];
  return at;
}
