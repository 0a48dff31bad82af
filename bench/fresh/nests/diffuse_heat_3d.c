// Takes one explicit step of heat diffusion in the interior of a 3-D grid.
// next: len=(n/64)*420; now: len=(n/64)*420 range=0..100; nx: range=30..30; ny: range=14..14
#include <stdint.h>

void diffuse_heat_3d(long n, double *next, const double *now, int32_t nx, int32_t ny) {
  int nz = n / 64;
  for (int z = 1; z < nz - 1; z++)
    for (int y = 1; y < ny - 1; y++)
      for (int x = 1; x < nx - 1; x++) {
        int c = (z * ny + y) * nx + x;
        next[c] = now[c] + 0.1 * (now[c - 1] + now[c + 1] + now[c - nx] + now[c + nx] + now[c - nx * ny] + now[c + nx * ny] - 6 * now[c]);
      }
}
