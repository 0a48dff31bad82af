// Counts the places in a DNA string where a C is directly followed by a G.
// seq: range=65..71
#include <stdint.h>

uint64_t count_cpg_sites(long n, const uint8_t *seq) {
  uint64_t sites = 0;
  for (long i = 0; i + 1 < n; i++)
    if (seq[i] == 'C' && seq[i + 1] == 'G') sites++;
  return sites;
}
