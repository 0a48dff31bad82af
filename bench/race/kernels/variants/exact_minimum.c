#include <stdint.h>

// A float minimum that keeps the first of equal zeros.
float exact_minimum(long n, const float *x, float least) {
  for (long i = 0; i < n; i++) least = x[i] < least ? x[i] : least;
  return least;
}
