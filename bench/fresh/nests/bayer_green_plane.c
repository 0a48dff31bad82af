// Fills in the green value at the red and blue sites of a raw image, along the direction that changes least.
// green: len=(n/16)*100; raw: len=(n/16)*100 range=0..16383; width: range=100..100
#include <stdint.h>
#include <stdlib.h>

void bayer_green_plane(long n, uint16_t *restrict green, const uint16_t *restrict raw, int32_t width) {
  int height = n / 16;
  for (int row = 1; row < height - 1; row++)
    for (int col = 1 + (row & 1); col < width - 1; col += 2) {
      int at = row * width + col;
      int left = raw[at - 1], right = raw[at + 1], up = raw[at - width], down = raw[at + width];
      green[at] = abs(left - right) < abs(up - down) ? (left + right) / 2 : (up + down) / 2;
    }
}
