// Computes the edge strength of a grey image from its horizontal and vertical Sobel gradients.
// edge: len=(n/16)*160; grey: len=(n/16)*160; width: range=160..160
#include <stdint.h>
#include <stdlib.h>

void sobel_edges(long n, uint8_t *edge, const uint8_t *grey, int32_t width) {
  int height = n / 16;
  for (int y = 1; y < height - 1; y++)
    for (int x = 1; x < width - 1; x++) {
      const uint8_t *p = grey + y * width + x;
      int gx = p[1 - width] + 2 * p[1] + p[1 + width] - p[-1 - width] - 2 * p[-1] - p[width - 1];
      int gy = p[width - 1] + 2 * p[width] + p[width + 1] - p[-width - 1] - 2 * p[-width] - p[1 - width];
      int strength = abs(gx) + abs(gy);
      edge[y * width + x] = strength > 255 ? 255 : strength;
    }
}
