#include <stdint.h>

// Compress in place.
int64_t remove_negative(long n, double *x) {
  int64_t kept = 0;
  for (long i = 0; i < n; i++)
    if (x[i] >= 0) x[kept++] = x[i];
  return kept;
}
