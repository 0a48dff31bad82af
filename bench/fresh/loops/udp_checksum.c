// Computes the ones' complement checksum of a datagram from its big-endian 16-bit words.
#include <stdint.h>

uint16_t udp_checksum(long n, const uint8_t *data) {
  uint32_t sum = 0;
  while (n > 1) {
    sum += data[0] << 8 | data[1];
    data += 2;
    n -= 2;
  }
  if (n) sum += data[0] << 8;
  sum = (sum & 0xffff) + (sum >> 16);
  sum += sum >> 16;
  return ~sum;
}
