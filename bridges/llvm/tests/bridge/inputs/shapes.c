// Prints a hash of the result and the arrays for each function of shapes.ll and each length.
#include <stdint.h>
#include <stdio.h>

typedef int64_t Shape(int64_t n, int32_t *a, int32_t *b);
Shape two_entries, back_to_back, shared_exit, exit_into_loop, two_latches, nested, calls;

int main(void) {
    Shape *shapes[] = {two_entries, back_to_back, shared_exit, exit_into_loop, two_latches, nested, calls};
    uint32_t state = 1;
    for (unsigned shape = 0; shape < sizeof shapes / sizeof *shapes; shape++)
        for (int n = 1; n < 290; n++) {
            int32_t data[600];
            for (int i = 0; i < 600; i++) data[i] = (int32_t)((state = state * 1664525 + 1013904223) >> 8) % 2000 - 1000;
            uint64_t hash = shapes[shape](n, data, data + 300);
            for (int i = 0; i < 600; i++) hash = hash * 31 + data[i];
            printf("shape %u, n = %d: %llx\n", shape, n, (unsigned long long)hash);
        }
}
