// Packs an array of true/false bytes into a validity bitmap, lowest bit first.
// bitmap: len=n/8+1; valid: range=0..1
#include <stdint.h>

void flags_to_bitmap(long n, uint8_t *restrict bitmap, const uint8_t *restrict valid) {
  uint8_t current = 0;
  for (long i = 0; i < n; i++) {
    if (valid[i]) current |= 1 << (i % 8);
    if (i % 8 == 7) {
      bitmap[i / 8] = current;
      current = 0;
    }
  }
  bitmap[n / 8] = current;
}
