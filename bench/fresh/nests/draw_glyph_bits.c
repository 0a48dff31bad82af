// Draws a line of text into a 32-bit frame buffer from a bitmap font of 8x16 pixels.
// frame: len=(n/8)*128; text: len=n/8 range=32..126; font: len=4096
#include <stdint.h>

void draw_glyph_bits(long n, uint32_t *frame, const uint8_t *text, const uint8_t *font, uint32_t ink, uint32_t paper) {
  long letters = n / 8, pitch = letters * 8;
  for (long c = 0; c < letters; c++)
    for (int y = 0; y < 16; y++) {
      uint8_t bits = font[text[c] * 16 + y];
      for (int x = 0; x < 8; x++) frame[y * pitch + c * 8 + x] = bits & (0x80 >> x) ? ink : paper;
    }
}
