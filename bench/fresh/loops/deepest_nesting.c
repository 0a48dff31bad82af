// Returns how deeply the braces of a text nest, so that a parser can size its stack.
// text: range=100..126
#include <stdint.h>

int32_t deepest_nesting(long n, const uint8_t *text) {
  int depth = 0, deepest = 0;
  for (long i = 0; i < n; i++) {
    if (text[i] == '{') depth++;
    else if (text[i] == '}') depth--;
    if (depth > deepest) deepest = depth;
  }
  return deepest;
}
