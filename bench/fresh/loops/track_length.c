// Adds up the length of a recorded track from its planar coordinates.
// x: range=-5000..5000; y: range=-5000..5000
#include <math.h>
#include <stdint.h>

double track_length(long n, const double *x, const double *y) {
  double length = 0;
  for (long i = 1; i < n; i++) {
    double dx = x[i] - x[i - 1], dy = y[i] - y[i - 1];
    length += sqrt(dx * dx + dy * dy);
  }
  return length;
}
