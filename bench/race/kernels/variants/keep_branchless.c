#include <stdint.h>

// Compress without a branch: every element is stored, and the counter moves on only for those that are kept.
int64_t keep_branchless(long n, int32_t *restrict out, const int32_t *restrict a) {
  int64_t kept = 0;
  for (long i = 0; i < n; i++) out[kept] = a[i], kept += a[i] > 0;
  return kept;
}
