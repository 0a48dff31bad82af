#include <stdio.h>

#include "scale.h"

int main(void) {
    int numbers[100];
    for (int i = 0; i < 100; i++) numbers[i] = i;
    scale(numbers, numbers, 99);
    printf("%d %d %d %s\n", numbers[1], numbers[98], numbers[99], TEXT);
}
