// Loops on which two transforms meet, so that what one of them relies on is no longer so. `main` runs each on arrays
// that are apart and on arrays that are the same, and prints a digest of the results and of all memory.
#include <stdint.h>

typedef uint8_t u8;
typedef uint32_t u32;
typedef uint64_t u64;

#define LOOPS(X) \
  X(counts_in_a_struct) X(negative_as_unsigned) X(two_bits_of_one_map) X(maximum_after_an_opening) \
  X(cap_after_an_opening) X(packing_after_an_opening) X(cell_under_an_opening) X(keys_under_an_opening) \
  X(keys_at_a_clamped_index) X(low_half_in_place) X(two_filters) X(filter_in_place) X(filter_of_bytes_to_a_mark)

#ifndef DRIVER
struct tally { long total; int count[4]; };

long counts_in_a_struct(struct tally *restrict a, u8 *restrict b, void *c, long n) {
  for (long i = 0; i < n; i++) a->count[b[i] & 3] += 1;
  return 0;
}

long negative_as_unsigned(int *restrict a, double *restrict b, void *c, long n) {
  for (long i = 0; i < n; i++) b[i] = (double)(u64)(long)a[i];
  return 0;
}

long two_bits_of_one_map(u64 *restrict a, int *b, int *c, long n) {
  for (u64 i = 0; i < n; i++) {
    a[i >> 6] |= (u64)(b[i] > 0) << (i & 63);
    a[(i + 8) >> 6] &= ~((u64)(c[i] > 0) << ((i + 8) & 63));
  }
  return 0;
}

long maximum_after_an_opening(float *a, int *b, void *c, long n) {
  float most = 0;
  for (long i = 0; i < n; i++) most = i > 2 ? __builtin_fmaxf(most, a[i]) : a[0] + b[i];
  return most != most ? -1 : most > 1;
}

long cap_after_an_opening(u8 *a, void *b, u32 *c, long n) {
  u32 sum = 0;
  for (long i = 0; i < n; i++)
    if (i > 2) {
      sum += a[i - 1];
      sum = sum < 60000 ? sum : 60000;
    } else {
      sum = c[i] | 0xfffffff0;
    }
  return sum;
}

long packing_after_an_opening(int *restrict a, int *b, int *c, long n) {
  u64 kept = 0;
  for (u64 i = 0; i < n; i++) {
    int value = b[i + 400], keeps = a[i] > 1;
    if ((i > 2) & keeps) c[kept] = value + 1;
    kept = i > 2 ? kept + keeps : 405;
  }
  return kept;
}

long cell_under_an_opening(int *restrict a, int *b, int *c, long n) {
  for (long i = 0; i < n; i++) c[1] += i > 2 ? a[i - 1] : b[i];
  return 0;
}

long keys_under_an_opening(int *restrict a, int *b, int *c, long n) {
  for (long i = 0; i < n; i++) c[a[i] & 3] += i > 2 ? a[i - 1] : b[i];
  return 0;
}

long keys_at_a_clamped_index(void *a, int *b, int *c, long n) {
  for (long i = 0; i < n; i++) c[b[i < 400 ? 0 : i - 400] & 3] += 1;
  return 0;
}

long low_half_in_place(u64 *a, void *b, void *c, long n) {
  *a &= 0xffffffff;
  return 0;
}

long two_filters(int *restrict a, int *b, int *c, long n) {
  long high = 0, low = 0;
  for (long i = 0; i < n; i++) {
    if (a[i] > -6) b[high++] = a[i];
    if (a[i] < -7) c[low++] = i;
  }
  return high * 4096 + low;
}

long filter_in_place(long *a, void *b, void *c, long n) {
  long kept = 0;
  for (long i = 0; i < n; i++)
    if (a[i] >= 0) a[kept++] = a[i];
  return kept;
}

long filter_of_bytes_to_a_mark(u8 *restrict a, u8 *restrict b, int *c, long n) {
  u8 *at = b;
  for (long i = 0; i < 8 * n && a[i] + i / 4096 != 257; i++)
    if (a[i] != 255) *at++ = a[i];
  return at - b;
}
#else
#include <stdio.h>

#define DECLARE(name) long name(void *, void *, void *, long);
LOOPS(DECLARE)

static int memory[3][4096];

static void run(const char *name, long (*loop)(void *, void *, void *, long)) {
  for (int overlaps = 0; overlaps < 2; overlaps++)
    for (long n = 1; n < 2000; n = 3 * n + 1) {
      u64 digest = 1;
      for (int i = 0; i < 3 * 4096; i++) {
        digest = digest * 6364136223846793005 + 1;
        memory[i % 3][i / 3] = (int)(digest >> 59) - 8;
      }
      // As a float, this is a NaN.
      memory[0][0] = -1;
      digest = loop(memory[0], memory[1], memory[overlaps ? 1 : 2], n);
      for (int i = 0; i < 3 * 4096; i++) digest = digest * 1099511628211 + (u32)memory[i % 3][i / 3];
      printf("%s %d %ld %lx\n", name, overlaps, n, digest);
    }
}

int main(void) {
#define RUN(name) run(#name, name);
  LOOPS(RUN)
}
#endif
