#include <stdint.h>

// An argmin that keeps only the index, and reads its best value through that.
// x: len=n+1
int32_t least_by_index(long n, const int32_t *x) {
  int32_t best = 0;
  for (long i = 1; i <= n; i++)
    if (x[i] < x[best]) best = i;
  return best;
}
