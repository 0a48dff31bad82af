// Computes the standard deviation of prices over a moving window.
// price: len=n+20 range=50..150; window: range=20..20
#include <math.h>
#include <stdint.h>

void rolling_volatility(long n, double *deviation, const double *price, int32_t window) {
  for (long i = 0; i < n; i++) {
    double mean = 0, squares = 0;
    for (int k = 0; k < window; k++) mean += price[i + k];
    mean /= window;
    for (int k = 0; k < window; k++) squares += (price[i + k] - mean) * (price[i + k] - mean);
    deviation[i] = sqrt(squares / (window - 1));
  }
}
