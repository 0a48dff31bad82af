#include <stdint.h>

// A minimum and a maximum of doubles without fast-math, in one loop.
double widest_range(long n, const double *x) {
  double low = 1, high = -1;
  for (long i = 0; i < n; i++) {
    if (x[i] < low) low = x[i];
    if (x[i] > high) high = x[i];
  }
  return high - low;
}
