// Slides a 16x16 block along a strip of the reference frame and returns the offset where it differs least.
// block: len=256; ref: len=16*(n/8+16)
#include <stdint.h>
#include <stdlib.h>

long motion_search_row(long n, const uint8_t *block, const uint8_t *ref) {
  long stride = n / 8 + 16, best = 0;
  int best_cost = INT32_MAX;
  for (long offset = 0; offset < n / 8; offset++) {
    int cost = 0;
    for (int y = 0; y < 16; y++)
      for (int x = 0; x < 16; x++) cost += abs(block[y * 16 + x] - ref[y * stride + offset + x]);
    if (cost < best_cost) {
      best_cost = cost;
      best = offset;
    }
  }
  return best;
}
