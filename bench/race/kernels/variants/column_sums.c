#include <stdint.h>

// An outer loop over columns, around ordered sums down the rows.
// m: len=9*n; rows: range=9..9
void column_sums(long n, float *restrict sum, const float *restrict m, int64_t rows) {
  for (long i = 0; i < n; i++) {
    float s = 0;
    for (int64_t r = 0; r < rows; r++) s += m[r * n + i];
    sum[i] = s;
  }
}
