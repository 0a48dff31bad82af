#include <math.h>
#include <stdint.h>

// The key that goes with the greatest magnitude.
int64_t key_of_largest(long n, const double *x, const int64_t *key) {
  double best = -1;
  int64_t found = 0;
  for (long i = 0; i < n; i++)
    if (fabs(x[i]) > best) best = fabs(x[i]), found = key[i];
  return found;
}
