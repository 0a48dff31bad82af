// Adds a batch of packets to the caller's counters of bytes and jumbo frames.
// stats: len=2; length: range=60..2000
#include <stdint.h>

void tally_traffic(long n, uint32_t *stats, const uint32_t *length) {
  for (long i = 0; i < n; i++) {
    stats[0] += length[i];
    if (length[i] > 1518) stats[1]++;
  }
}
