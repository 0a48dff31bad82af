// The size of an error in ULPs, from the C library at a higher precision: double for float, long double for double.
#include <float.h>
#include <math.h>

_Static_assert(LDBL_MANT_DIG >= 64, "long double must be wider than double");

// An infinity counts as the first power of two that does not fit.
static double float_ulps(double exact, double found) {
  if (fabs(exact) > 0x1p128) exact = copysign(0x1p128, exact);
  if (isinf(found)) found = copysign(0x1p128, found);
  int exponent = fabs(exact) < FLT_MIN ? FLT_MIN_EXP - 1 : fabs(exact) > FLT_MAX ? FLT_MAX_EXP - 1 : ilogb(exact);
  return ldexp(fabs(found - exact), FLT_MANT_DIG - 1 - exponent);
}

static double double_ulps(long double exact, long double found) {
  if (fabsl(exact) > 0x1p1024L) exact = copysignl(0x1p1024L, exact);
  if (isinf(found)) found = copysignl(0x1p1024L, found);
  int exponent = fabsl(exact) < DBL_MIN ? DBL_MIN_EXP - 1 : fabsl(exact) > DBL_MAX ? DBL_MAX_EXP - 1 : ilogbl(exact);
  return ldexpl(fabsl(found - exact), DBL_MANT_DIG - 1 - exponent);
}

#define ERROR(name, ...) \
  double error_##name(_Bool is_single, double x, double y, double found) { \
    (void)y; \
    return is_single ? float_ulps(name(__VA_ARGS__), found) : double_ulps(name##l(__VA_ARGS__), found); \
  }

ERROR(exp, x) ERROR(exp2, x) ERROR(expm1, x) ERROR(log, x) ERROR(log2, x) ERROR(log10, x) ERROR(log1p, x)
ERROR(pow, x, y) ERROR(cbrt, x) ERROR(hypot, x, y) ERROR(sin, x) ERROR(cos, x) ERROR(tan, x) ERROR(asin, x)
ERROR(acos, x) ERROR(atan, x) ERROR(atan2, x, y) ERROR(sinh, x) ERROR(cosh, x) ERROR(tanh, x) ERROR(erf, x)
ERROR(erfc, x)
