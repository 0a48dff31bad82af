#include <stdint.h>

// A signed sum with a cap, worked out in a wider type.
int32_t capped_score(long n, const uint16_t *points, int32_t score) {
  for (long i = 0; i < n; i++) {
    int64_t sum = (int64_t)score + points[i];
    score = sum > INT32_MAX ? INT32_MAX : sum;
  }
  return score;
}
