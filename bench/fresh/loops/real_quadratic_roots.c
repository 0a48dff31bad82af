// Solves a batch of quadratic equations and counts those that have real roots.
// a: range=1..5; b: range=-10..10; c: range=-5..10
#include <math.h>
#include <stdint.h>

long real_quadratic_roots(long n, double *restrict x1, double *restrict x2, const double *a, const double *b, const double *c) {
  long solved = 0;
  for (long i = 0; i < n; i++) {
    double disc = b[i] * b[i] - 4 * a[i] * c[i];
    if (disc >= 0) {
      double root = sqrt(disc);
      x1[i] = (-b[i] + root) / (2 * a[i]);
      x2[i] = (-b[i] - root) / (2 * a[i]);
      solved++;
    } else {
      x1[i] = x2[i] = 0;
    }
  }
  return solved;
}
