// Checks the characters of a header name by or-ing together their classes from a table.
// classes: len=256 range=0..7; name: range=33..126
#include <stdint.h>

int32_t header_name_valid(long n, const uint8_t *name, const uint8_t *classes) {
  uint8_t seen = 0;
  for (long i = 0; i < n; i++) seen |= classes[name[i]];
  return (seen & 4) == 0 ? seen : -1;
}
