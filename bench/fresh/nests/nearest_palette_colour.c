// Maps each RGB pixel to the closest entry of a small palette.
// rgb: len=3*n; palette: len=48; colours: range=16..16
#include <stdint.h>

void nearest_palette_colour(long n, uint8_t *restrict index, const uint8_t *rgb, const uint8_t *palette, int32_t colours) {
  for (long i = 0; i < n; i++) {
    int best = 0, best_distance = INT32_MAX;
    for (int c = 0; c < colours; c++) {
      int dr = rgb[3 * i] - palette[3 * c], dg = rgb[3 * i + 1] - palette[3 * c + 1], db = rgb[3 * i + 2] - palette[3 * c + 2];
      int distance = dr * dr + dg * dg + db * db;
      if (distance < best_distance) {
        best_distance = distance;
        best = c;
      }
    }
    index[i] = best;
  }
}
