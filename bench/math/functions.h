// Each function, with its parameters as the vector ABI spells them, SLEEF's accuracy for it, and its arguments.
#define FUNCTIONS(X) \
  X(exp, v, u10, a) X(exp2, v, u10, a) X(expm1, v, u10, a) X(log, v, u10, a) X(log2, v, u10, a) X(log10, v, u10, a) \
  X(log1p, v, u10, a) X(pow, vv, u10, a, b) X(cbrt, v, u10, a) X(hypot, vv, u05, a, b) X(sin, v, u10, a) \
  X(cos, v, u10, a) X(tan, v, u10, a) X(asin, v, u10, a) X(acos, v, u10, a) X(atan, v, u10, a) \
  X(atan2, vv, u10, a, b) X(sinh, v, u10, a) X(cosh, v, u10, a) X(tanh, v, u10, a) X(erf, v, u10, a) \
  X(erfc, v, u15, a)
