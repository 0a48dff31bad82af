#include <stdint.h>

// A scan of maxima.
void running_peak(long n, int16_t *restrict out, const int16_t *restrict a) {
  int16_t peak = INT16_MIN;
  for (long i = 0; i < n; i++) out[i] = peak = a[i] > peak ? a[i] : peak;
}
