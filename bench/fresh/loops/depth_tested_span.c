// Draws one span of a triangle with fixed-point depth, keeping only the pixels that are nearer than the depth buffer.
// z: range=0..2000000000; dz: range=0..900000
#include <stdint.h>

void depth_tested_span(long n, uint32_t *frame, uint16_t *depth, uint32_t z, uint32_t dz, uint32_t colour) {
  for (long x = 0; x < n; x++) {
    if ((z >> 16) < depth[x]) {
      depth[x] = z >> 16;
      frame[x] = colour;
    }
    z += dz;
  }
}
