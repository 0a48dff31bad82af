// Advances each satellite's mean anomaly to every requested date and wraps it to one turn.
// anomaly: len=(n/8)*40; start: len=n/8 range=0..6; motion: len=n/8 range=0..1; drag: len=n/8 range=0..1; date: len=40 range=0..1440; dates: range=40..40
#include <math.h>
#include <stdint.h>

void satellite_positions(long n, double *anomaly, const double *start, const double *motion, const double *drag, const double *date, int32_t dates) {
  const double turn = 6.283185307179586;
  for (long s = 0; s < n / 8; s++)
    for (int d = 0; d < dates; d++) {
      double t = date[d];
      double m = start[s] + motion[s] * t + 1e-6 * drag[s] * t * t;
      anomaly[s * dates + d] = m - turn * floor(m / turn);
    }
}
