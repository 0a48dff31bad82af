// Runs Floyd-Warshall over the link costs of each 24-router area of a network.
// cost: len=(n/256)*576 range=1..10000; routers: range=24..24
#include <stdint.h>

void relax_link_costs(long n, int32_t *cost, int32_t routers) {
  for (long pass = 0; pass < n / 256 * routers; pass++) {
    int32_t *d = cost + pass / routers * routers * routers;
    int k = pass % routers;
    for (int i = 0; i < routers; i++)
      for (int j = 0; j < routers; j++)
        if (d[i * routers + k] + d[k * routers + j] < d[i * routers + j]) d[i * routers + j] = d[i * routers + k] + d[k * routers + j];
  }
}
