#include <stdint.h>

// An outer loop whose inner loop counts steps.
// a: range=1..2000
void halving_steps(long n, uint32_t *restrict steps, const uint32_t *restrict a) {
  for (long i = 0; i < n; i++) {
    uint32_t k = 0;
    for (uint32_t v = a[i]; v > 1; v = v * 3 / 4) k++;
    steps[i] = k;
  }
}
