// Picks the most specific route that matches an IPv4 address.
// network: range=0..4095; prefix: range=16..32; address: range=0..4095
#include <stdint.h>

int32_t longest_prefix_route(long n, const uint32_t *network, const uint8_t *prefix, uint32_t address) {
  int best = -1, best_length = -1;
  for (int i = 0; i < n; i++) {
    uint32_t mask = prefix[i] ? 0xffffffffu << (32 - prefix[i]) : 0;
    if ((address & mask) == (network[i] & mask) && prefix[i] > best_length) {
      best_length = prefix[i];
      best = i;
    }
  }
  return best;
}
