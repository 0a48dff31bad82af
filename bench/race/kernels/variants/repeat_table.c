#include <stdint.h>

// A counter that goes back to zero at a bound.
// table: len=97; at: range=0..96
void repeat_table(long n, int32_t *restrict out, const int32_t *restrict table, long at) {
  for (long i = 0; i < n; i++) {
    out[i] = table[at];
    if (++at == 97) at = 0;
  }
}
