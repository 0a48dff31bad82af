#include "scale.h"

void scale(int *out, const int *in, int n) {
    for (int i = 0; i < n; i++) out[i] = FACTOR * in[i];
}
