// Loops over 16-bit floats and wide integers. With -DDRIVER, a program that prints a hash of what each one computes.
typedef _Float16 f16;
typedef __bf16 bf16;
typedef long long i64;
typedef unsigned long long u64;
#ifdef __SIZEOF_INT128__
typedef __int128 i128;
typedef unsigned __int128 u128;
typedef _BitInt(100) i100;
#endif

#ifndef DRIVER
#define OVERFLOWS(T) \
  ({ T r; __builtin_add_overflow(x, y, &r) + 2 * __builtin_sub_overflow(x, y, &r) + 4 * __builtin_mul_overflow(x, y, &r); })
#define MAP(name, R, T, expression) \
  void name(long n, R *restrict out, const T *xs, const T *ys) { \
    T x0 = xs[0]; \
    for (long i = 0; i < n; i++) { T x = xs[i], y = ys[i]; out[i] = expression; } \
  }
#define FOLD(name, R, T, expression) \
  void name(long n, R *restrict out, const T *xs, const T *ys) { \
    T x0 = xs[0]; \
    R s = out[0]; \
    for (long i = 0; i < n; i++) { T x = xs[i], y = ys[i]; s = expression; } \
    out[0] = s; \
  }
#include "numbers.h"

f16 outer_f16(f16, double);
f16 passed_f16(float first, f16 x, f16 y) { return outer_f16(x * y, first) + y; }
#ifdef __SIZEOF_INT128__
i128 outer_wide(i128, signed char, long);
i128 passed_wide(i128 x, i128 y) { return outer_wide(x * y, y, 9) - 1; }
#endif

#else
#include <stdio.h>
#include <string.h>

#define MAP(name, R, T, expression) void name(long, R *, const T *, const T *);
#define FOLD MAP
#include "numbers.h"
#undef MAP
f16 passed_f16(float, f16, f16);
f16 outer_f16(f16 x, double y) { return x - y; }
#ifdef __SIZEOF_INT128__
i128 outer_wide(i128 x, signed char y, long z) { return x * y + z; }
#endif

enum { MOST = 3000 };
static _Alignas(16) u64 out[2 * MOST], xs[2 * MOST], ys[2 * MOST], state = 1;

// GCC 12's runtime library lacks this.
__attribute__((weak)) bf16 __truncsfbf2(float x) {
  unsigned bits, rest;
  memcpy(&bits, &x, 4);
  unsigned short upper = bits >> 16;
  rest = bits & 0xffff;
  upper = x != x ? upper | 0x40 : upper + (rest > 0x8000 || (rest == 0x8000 && upper & 1));
  return __builtin_bit_cast(bf16, upper);
}

static u64 next(void) {
  state ^= state << 13, state ^= state >> 7, state ^= state << 17;
  return state;
}

// Words that carry, tie and overflow, among floats of the sizes that an f16 has.
static u64 word(void) {
  u64 bits = next(), signs = bits & 0x8000000080000000;
  switch (next() % 10) {
  case 0: case 1: return 0;
  case 2: return -1;
  case 3: return (1ull << bits % 64) - (bits >> 63);
  case 4: return (i64)bits >> bits % 64;
  case 5: return (bits & 0x0ffff0000ffff000) + 0x3200000038000000 | signs;
  case 6: return (bits & 0x01fffe0000000001) + 0x3e50000000000000 + (bits & 0x0100000000000000) | signs;
  default: return bits;
  }
}

#define IS_NAN(R, value) _Generic((R)0, f16: 1, bf16: 1, float: 1, double: 1, default: 0) && value != value
#define MAP(name, R, T, expression) { \
    u64 hash = 0; \
    for (long n = 0; n < MOST; n += n < 70 ? 1 : 1400) { \
      for (long i = 0; i < 2 * n + 2; i++) out[i] = word(), xs[i] = word(), ys[i] = word(); \
      name(n, (R *)out, (T *)xs, (T *)ys); \
      for (long i = 0; i <= n; i++) if (IS_NAN(R, ((R *)out)[i])) memset((R *)out + i, 0xff, sizeof(R)); \
      for (long i = 0; i < 2 * n + 2; i++) hash = (hash ^ hash >> 29 ^ out[i]) * 0x9e3779b97f4a7c15; \
    } \
    printf(#name " %016llx\n", hash); \
  }

int main(void) {
#include "numbers.h"
  printf("passed_f16 %a\n", (double)passed_f16(0.5f, 3, -1.25));
#ifdef __SIZEOF_INT128__
  i128 passed_wide(i128, i128), wide = passed_wide((i128)5 << 70 | 3, -77);
  printf("passed_wide %llx %llx\n", (u64)(wide >> 64), (u64)wide);
#endif
}
#endif
