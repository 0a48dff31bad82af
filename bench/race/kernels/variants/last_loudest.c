#include <stdint.h>

// A conditional maximum of floats in which the last of equal values wins.
// on: range=0..1
float last_loudest(long n, const float *x, const int32_t *on) {
  float most = -5;
  for (long i = 0; i < n; i++)
    if (on[i] && x[i] >= most) most = x[i];
  return most;
}
