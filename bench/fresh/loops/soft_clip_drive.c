// Overdrives an audio buffer with a cubic soft clipper and mixes it with the dry signal.
// sample: range=-1..1; drive: range=1..3; wet: range=0..1
#include <stdint.h>

void soft_clip_drive(long n, float *sample, float drive, float wet) {
  for (long i = 0; i < n; i++) {
    float x = sample[i] * drive, y;
    if (x > 1.0f) y = 2.0f / 3.0f;
    else if (x < -1.0f) y = -2.0f / 3.0f;
    else y = x - x * x * x / 3.0f;
    sample[i] = wet * y + (1.0f - wet) * sample[i];
  }
}
