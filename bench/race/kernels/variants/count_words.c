#include <stdint.h>

// A count of 16-bit matches into 64 bits.
// a: range=0..9
int64_t count_words(long n, const uint16_t *a) {
  int64_t count = 0;
  for (long i = 0; i < n; i++) count += a[i] < 3;
  return count;
}
