#include <stdint.h>

// A ring buffer whose index is masked.
// ring: len=1024; head: range=0..1023
void read_ring(long n, int16_t *restrict out, const int16_t *restrict ring, uint64_t head) {
  for (long i = 0; i < n; i++) out[i] = ring[(head + i) & 1023];
}
