// Computes how many bytes a string takes once it is quoted and escaped for JSON.
// text: range=28..126; plant=10
#include <stdint.h>

uint64_t json_escaped_length(long n, const uint8_t *text) {
  uint64_t size = 2;
  for (long i = 0; i < n; i++) {
    switch (text[i]) {
    case '"': case '\\': case '\n': case '\r': case '\t': case '\b': case '\f':
      size += 2;
      break;
    default:
      size += text[i] < 0x20 ? 6 : 1;
    }
  }
  return size;
}
