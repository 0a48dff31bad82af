#include <stdint.h>

// A minimum that lives in memory which the input may overlap.
// least: len=1
void minimum_in_memory(long n, int16_t *least, const int16_t *a) {
  for (long i = 0; i < n; i++) *least = a[i] < *least ? a[i] : *least;
}
