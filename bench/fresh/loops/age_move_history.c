// Updates a chess engine's history scores with a bonus that shrinks as a score nears its limit.
// score: range=-7000..7000; bonus: range=-9000..9000
#include <stdint.h>
#include <stdlib.h>

void age_move_history(long n, int16_t *score, const int32_t *bonus) {
  const int limit = 7183;
  for (long i = 0; i < n; i++) {
    int b = bonus[i];
    if (b > limit) b = limit;
    if (b < -limit) b = -limit;
    score[i] += b - score[i] * abs(b) / limit;
  }
}
