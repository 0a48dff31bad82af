// Runs one nest from each of several shared objects, in turns. Prints for each its fastest time in seconds, and the
// greatest difference of its results from those of the first object, relative to their size.
// usage: driver NEST double|float|int N RANK ARRAYS OBJECT...
#include <dlfcn.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MOST_ARRAYS = 5, MOST_OBJECTS = 8 };
typedef void Nest(int, void *, void *, void *, void *, void *);
static char element;

static double get(const char *array, long i) {
  return element == 'd' ? ((double *)array)[i] : element == 'f' ? ((float *)array)[i] : ((int *)array)[i];
}

// A heavy diagonal keeps factorizations stable.
static void fill(char *array, long length, long n) {
  for (long i = 0; i < length; i++) {
    double value = 0.5 + drand48() + (i % (n + 1) == 0 ? 2 * n : 0);
    if (element == 'd') ((double *)array)[i] = value;
    else if (element == 'f') ((float *)array)[i] = value;
    else ((int *)array)[i] = 10 * value;
  }
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + 1e-9 * time.tv_nsec;
}

static double difference(const char *ours, const char *expected, long length) {
  double greatest = 0;
  for (long i = 0; i < length; i++) {
    double own = fabs(get(ours, i) - get(expected, i)) / (1 + fabs(get(expected, i)));
    if (own > greatest || isnan(own)) greatest = own;
  }
  return greatest;
}

int main(int count, char **arguments) {
  element = arguments[2][0];
  long n = atol(arguments[3]), length = pow(n, atoi(arguments[4])), size = element == 'd' ? 8 : 4;
  int used = atoi(arguments[5]), objects = count - 6;
  char *start[MOST_ARRAYS], *expected[MOST_ARRAYS], *array[MOST_ARRAYS] = {0};
  for (int k = 0; k < used; k++) {
    start[k] = malloc(length * size), expected[k] = malloc(length * size), array[k] = malloc(length * size);
    fill(start[k], length, n);
  }
  double fastest[MOST_OBJECTS], error[MOST_OBJECTS] = {0}, began = now();
  for (int round = 0; round < 2 || now() < began + 0.3; round++)
    for (int own = round > 0; own < objects; own++) {
      Nest *nest = (Nest *)dlsym(dlopen(arguments[6 + own], RTLD_NOW), arguments[1]);
      for (int k = 0; k < used; k++) memcpy(array[k], start[k], length * size);
      double before = now();
      nest(n, array[0], array[1], array[2], array[3], array[4]);
      fastest[own] = fmin(now() - before, round ? fastest[own] : INFINITY);
      for (int k = 0; k < used && round == 0; k++) {
        if (own == 0) memcpy(expected[k], array[k], length * size);
        double found = difference(array[k], expected[k], length);
        if (found > error[own] || isnan(found)) error[own] = found;
      }
    }
  for (int own = 0; own < objects; own++) printf("%g %g\n", fastest[own], error[own]);
}
