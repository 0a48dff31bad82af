// Scales down every 3-D velocity that is faster than the speed limit.
// velocity: len=3*n range=-10..10; limit: range=8..12
#include <math.h>
#include <stdint.h>

void limit_boid_speed(long n, float *velocity, float limit) {
  for (long i = 0; i < n; i++) {
    float *v = &velocity[3 * i];
    float speed = sqrtf(v[0] * v[0] + v[1] * v[1] + v[2] * v[2]);
    if (speed > limit) {
      float k = limit / speed;
      v[0] *= k;
      v[1] *= k;
      v[2] *= k;
    }
  }
}
