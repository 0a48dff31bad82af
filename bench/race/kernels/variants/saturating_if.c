#include <stdint.h>

// A saturating sum under a condition.
// size: range=0..3000000
uint32_t saturating_if(long n, const uint32_t *size, const int32_t *pick, uint32_t total) {
  for (long i = 0; i < n; i++)
    if (pick[i] > 0) total = total + size[i] < total ? UINT32_MAX : total + size[i];
  return total;
}
