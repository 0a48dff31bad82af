#include <stdint.h>

// A 64-bit sum of signed 16-bit samples.
int64_t sum_samples(long n, const int16_t *a) {
  int64_t sum = 0;
  for (long i = 0; i < n; i++) sum += a[i];
  return sum;
}
