// Tells whether a column of timestamps is already sorted, so that the sort can be skipped.
// stamp: range=1000..1000; plant=7
#include <stdint.h>

int32_t timestamps_in_order(long n, const int64_t *stamp) {
  for (long i = 1; i < n; i++)
    if (stamp[i] < stamp[i - 1]) return 0;
  return 1;
}
