// Everyday formulas. Each takes two arrays of numbers between 0 and 1.
#include <math.h>
#include <stddef.h>

#define LOOP(name, type) void name(size_t n, const type *x, const type *y, type *restrict out)
#define EACH for (size_t i = 0; i < n; i++)

LOOP(sigmoid_f32, float) { EACH out[i] = 1 / (1 + expf(8 - 16 * x[i])); }

LOOP(gelu_f32, float) {
  EACH {
    float v = 8 * x[i] - 4;
    out[i] = 0.5f * v * (1 + tanhf(0.7978846f * (v + 0.044715f * v * v * v)));
  }
}

LOOP(exact_gelu_f32, float) {
  EACH {
    float v = 8 * x[i] - 4;
    out[i] = 0.5f * v * (1 + erff(v * 0.70710678f));
  }
}

LOOP(mish_f32, float) {
  EACH {
    float v = 8 * x[i] - 4;
    out[i] = v * tanhf(log1pf(expf(v)));
  }
}

LOOP(softmax_f32, float) {
  float top = x[0], sum = 0;
  EACH top = fmaxf(top, x[i]);
  EACH sum += out[i] = expf(10 * (x[i] - top));
  EACH out[i] /= sum;
}

LOOP(cross_entropy_f32, float) { EACH out[i] = -y[i] * logf(x[i]) - (1 - y[i]) * logf(1 - x[i]); }

LOOP(srgb_f32, float) { EACH out[i] = x[i] <= 0.0031308f ? 12.92f * x[i] : 1.055f * powf(x[i], 1 / 2.4f) - 0.055f; }

LOOP(lightness_f32, float) { EACH out[i] = x[i] > 0.008856f ? 116 * cbrtf(x[i]) - 16 : 903.3f * x[i]; }

LOOP(box_muller_f32, float) { EACH out[i] = sqrtf(-2 * logf(x[i])) * cosf(6.2831853f * y[i]); }

LOOP(black_scholes_f64, double) {
  EACH {
    double spot = 50 + 100 * x[i], years = 0.1 + 2 * y[i], strike = 100, rate = 0.03, spread = 0.25 * sqrt(years);
    double d = (log(spot / strike) + rate * years) / spread + spread / 2;
    double discounted = strike * exp(-rate * years);
    out[i] = spot * erfc(-d * M_SQRT1_2) / 2 - discounted * erfc((spread - d) * M_SQRT1_2) / 2;
  }
}

LOOP(haversine_f64, double) {
  EACH {
    double latitude = 3 * x[i] - 1.5, longitude = 6 * y[i] - 3;
    double north = sin((latitude - 0.9) / 2), east = sin((longitude - 0.2) / 2);
    out[i] = 12742 * asin(sqrt(north * north + cos(0.9) * cos(latitude) * east * east));
  }
}

LOOP(bearing_f64, double) {
  EACH {
    double latitude = 3 * x[i] - 1.5, east = 6 * y[i] - 3;
    out[i] = atan2(sin(east) * cos(latitude), cos(0.9) * sin(latitude) - sin(0.9) * cos(latitude) * cos(east));
  }
}

LOOP(damped_wave_f64, double) { EACH out[i] = exp(-3 * x[i]) * sin(40 * x[i] + y[i]); }
