// Multiplies element counts by element sizes, sticking at the largest value where the product does not fit.
// count: range=0..200000; size: range=1..40000
#include <stdint.h>

void capped_allocation_sizes(long n, uint32_t *bytes, const uint32_t *count, const uint32_t *size) {
  for (long i = 0; i < n; i++) {
    uint64_t product = (uint64_t)count[i] * size[i];
    bytes[i] = product > UINT32_MAX ? UINT32_MAX : (uint32_t)product;
  }
}
