// Looks up each atom's sine terms from a table of positive harmonics, negating them for negative wave numbers.
// out: len=(n/8)*50; sines: len=(n/8)*16; wave: len=50 range=-15..15; waves: range=50..50
#include <stdint.h>

void signed_harmonics(long n, float *out, const float *sines, const int32_t *wave, int32_t waves) {
  for (long atom = 0; atom < n / 8; atom++)
    for (int k = 0; k < waves; k++) {
      if (wave[k] < 0) out[atom * waves + k] = -sines[atom * 16 - wave[k]];
      else out[atom * waves + k] = sines[atom * 16 + wave[k]];
    }
}
