// Builds the list of row numbers whose value lies between two bounds.
// value: range=0..1000; low: range=200..300; high: range=500..700
#include <stdint.h>

long select_rows_between(long n, uint32_t *rows, const int64_t *value, int64_t low, int64_t high) {
  long found = 0;
  for (long i = 0; i < n; i++)
    if (value[i] >= low && value[i] <= high) rows[found++] = i;
  return found;
}
