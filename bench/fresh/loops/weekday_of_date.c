// Turns days since 1970 into ISO weekdays and marks the weekends.
// days: range=-30000..60000
#include <stdint.h>

void weekday_of_date(long n, uint8_t *restrict weekday, uint8_t *restrict weekend, const int32_t *days) {
  for (long i = 0; i < n; i++) {
    int d = (days[i] + 3) % 7;
    if (d < 0) d += 7;
    weekday[i] = d + 1;
    weekend[i] = d >= 5;
  }
}
