#include <stdint.h>

// A bitmap of 64-bit words as the mask of a select.
// valid: len=(n+63)/64
void fill_nulls(long n, double *restrict out, const double *restrict x, const uint64_t *restrict valid) {
  for (long i = 0; i < n; i++) out[i] = valid[i / 64] >> (i % 64) & 1 ? x[i] : -1;
}
