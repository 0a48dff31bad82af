#include <stdint.h>

// A saturating difference.
// cost: range=0..9
uint32_t spend_budget(long n, const uint32_t *cost, uint32_t left) {
  for (long i = 0; i < n; i++) left = left > cost[i] ? left - cost[i] : 0;
  return left;
}
