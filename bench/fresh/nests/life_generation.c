// Computes the next generation of the Game of Life on a board whose left and right edges are joined.
// next: len=(n/16)*72; board: len=(n/16)*72 range=0..1; width: range=72..72
#include <stdint.h>

void life_generation(long n, uint8_t *restrict next, const uint8_t *restrict board, int32_t width) {
  int height = n / 16;
  for (int y = 1; y < height - 1; y++)
    for (int x = 0; x < width; x++) {
      int left = x == 0 ? width - 1 : x - 1, right = x == width - 1 ? 0 : x + 1;
      int around = -board[y * width + x];
      for (int dy = -1; dy <= 1; dy++) {
        const uint8_t *row = board + (y + dy) * width;
        around += row[left] + row[x] + row[right];
      }
      next[y * width + x] = around == 3 || (around == 2 && board[y * width + x]);
    }
}
