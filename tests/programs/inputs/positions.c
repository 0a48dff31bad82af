// Computes each math function over an array, and then element by element. The two must agree to the bit, and be close
// to the C library's results.
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "functions.h"

#define COUNT 203
#define NAMED(accuracy, name) accuracy##_##name
#define CHECK(accuracy, name, type, reference, tolerance, least) \
  { \
    void NAMED(accuracy, name)(size_t, const type *, const type *, type *); \
    type x[COUNT], y[COUNT], whole[COUNT], alone; \
    for (int i = 0; i < COUNT; i++) x[i] = argument(i), y[i] = argument(i * 7 % COUNT); \
    NAMED(accuracy, name)(COUNT, x, y, whole); \
    for (int i = 0; i < COUNT; i++) { \
      NAMED(accuracy, name)(1, x + i, y + i, &alone); \
      double a = x[i], b = y[i]; \
      type expected = reference; \
      int is_right = alone == expected || fabs(alone - expected) <= tolerance * fabs(expected) + least; \
      if (isnan(expected) ? !isnan(alone) || !isnan(whole[i]) : !is_right || memcmp(&alone, whole + i, sizeof alone)) \
        failures++, printf(#name "(%a, %a): %a, or %a alone, for %a\n", a, b, whole[i], alone, expected); \
    } \
  }
#define CHECKS(name, parameters, accuracy, ...) \
  CHECK(ACCURACY, name##_f32, float, name(__VA_ARGS__), 5e-7, 6e-45) \
  CHECK(ACCURACY, name##_f64, double, name(__VA_ARGS__), 1.5e-15, 2e-323)

static double argument(int i) {
  static const double rare[] = {0, -0.0, 1, -1, INFINITY, -INFINITY, NAN, 1e-40, 1e-310, -100, 3e30, -1e300, 720};
  return i % 100 < 70 ? 0.01 + i * 0.0047 : i % 2 ? rare[i / 2 % 13] : (i - 140) * 0.37;
}

int main(void) {
  int failures = 0;
  FUNCTIONS(CHECKS)
  return failures > 0;
}
