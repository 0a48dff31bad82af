// Finds how long an event loop may sleep: the shortest time left among the timers that have not expired.
// deadline: range=0..1000000; now: range=1000..500000
#include <stdint.h>

int32_t next_timer_due(long n, const int32_t *deadline, int32_t now) {
  int32_t wait = INT32_MAX;
  for (long i = 0; i < n; i++) {
    int32_t left = deadline[i] - now;
    if (left > 0) wait = left < wait ? left : wait;
  }
  return wait;
}
