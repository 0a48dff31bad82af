// The same loops as calls to libmvec, which is approximate, and to SLEEF, which is precise; and the timer.
#include <immintrin.h>
#include <sleef.h>
#include <time.h>

#include "functions.h"

#define LOOP(name, vector, function, ...) \
  void name(size_t n, const vector##_u *x, const vector##_u *y, vector##_u *out) { \
    for (size_t i = 0; i < n / (sizeof(vector) / sizeof((*x)[0])); i++) { \
      vector a = x[i], b = y[i]; \
      (void)b; \
      out[i] = function(__VA_ARGS__); \
    } \
  }
#define v(vector) vector
#define vv(vector) vector, vector
#define LOOPS(name, parameters, accuracy, ...) \
  __m256 _ZGVdN8##parameters##_##name##f(parameters(__m256)); \
  __m256d _ZGVdN4##parameters##_##name(parameters(__m256d)); \
  LOOP(approximate_##name##_f32, __m256, _ZGVdN8##parameters##_##name##f, __VA_ARGS__) \
  LOOP(approximate_##name##_f64, __m256d, _ZGVdN4##parameters##_##name, __VA_ARGS__) \
  LOOP(precise_##name##_f32, __m256, Sleef_##name##f8_##accuracy##avx2, __VA_ARGS__) \
  LOOP(precise_##name##_f64, __m256d, Sleef_##name##d4_##accuracy##avx2, __VA_ARGS__)

FUNCTIONS(LOOPS)

// The nanoseconds of the fastest of a few calls.
double fastest(void (*loop)(size_t, void *, void *, void *), size_t n, void *x, void *y, void *out) {
  double least = 1e300;
  for (int round = 0; round < 20; round++) {
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (int call = 0; call < 4; call++) loop(n, x, y, out);
    clock_gettime(CLOCK_MONOTONIC, &end);
    double time = ((end.tv_sec - start.tv_sec) * 1e9 + (end.tv_nsec - start.tv_nsec)) / 4;
    if (time < least) least = time;
  }
  return least;
}
