/* Inlining `product` lets gcc fuse its last multiplication with main's addition. */
#include <stdio.h>

static double product(double value, int rounds) {
#define TWICE(statement) statement statement
    TWICE(TWICE(TWICE(TWICE(TWICE(if (--rounds > 0) printf("%a %d\n", value, rounds);)))))
    return value * value;
}

int main(int argc, char **argv) {
    volatile double value = 1 + 0x1p-30, offset = -1;
    printf("%a\n", product(value, argc) + offset);
    return argv[0] == NULL;
}
