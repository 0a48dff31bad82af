#include <stdint.h>

// Expand into the rows that are marked, leaving the others alone.
void patch_rows(long n, int64_t *restrict rows, const int64_t *restrict patch, const int32_t *restrict mark) {
  for (long i = 0; i < n; i++)
    if (mark[i] > 0) rows[i] = *patch++;
}
