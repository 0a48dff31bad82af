// A plain loop for each function and type. Define ACCURACY as the first word of their names.
#include <math.h>
#include <stddef.h>

#include "functions.h"

#define NAMED(accuracy, name) accuracy##_##name
#define LOOP(accuracy, name, type, call) \
  void NAMED(accuracy, name)(size_t n, const type *x, const type *y, type *restrict out) { \
    for (size_t i = 0; i < n; i++) { \
      type a = x[i], b = y[i]; \
      (void)b; \
      out[i] = call; \
    } \
  }
#define LOOPS(name, parameters, accuracy, ...) \
  LOOP(ACCURACY, name##_f32, float, name##f(__VA_ARGS__)) LOOP(ACCURACY, name##_f64, double, name(__VA_ARGS__))

FUNCTIONS(LOOPS)
