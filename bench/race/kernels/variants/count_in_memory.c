#include <stdint.h>

// A count of bytes that lives in memory.
// count: len=1
void count_in_memory(long n, uint64_t *count, const uint8_t *text) {
  for (long i = 0; i < n; i++) *count += text[i] > 127;
}
