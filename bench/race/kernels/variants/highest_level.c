#include <stdint.h>

// The greatest running sum.
// step: range=-9..9
int32_t highest_level(long n, const int8_t *step) {
  int32_t level = 0, highest = 0;
  for (long i = 0; i < n; i++) level += step[i], highest = level > highest ? level : highest;
  return highest;
}
