// Takes one AdamW optimizer step over a tensor of weights.
// weight: range=-1..1; m: range=-1..1; v: range=0..1; grad: range=-2..2; rate: range=0..1
#include <math.h>
#include <stdint.h>

void adamw_update(long n, float *weight, float *m, float *v, const float *grad, float rate) {
  for (long i = 0; i < n; i++) {
    m[i] = 0.9f * m[i] + 0.1f * grad[i];
    v[i] = 0.999f * v[i] + 0.001f * grad[i] * grad[i];
    weight[i] -= rate * (m[i] / (sqrtf(v[i]) + 1e-8f) + 0.01f * weight[i]);
  }
}
