/* Inlining `product` lets gcc fuse its last multiplication with main's addition. */
#include <stdio.h>

#define TWICE(statement) statement statement
#define PRODUCT { \
    TWICE(TWICE(TWICE(TWICE(TWICE(if (--rounds > 0) printf("%a %d\n", value, rounds);))))) \
    return value * value; \
}

static double product(double value, int rounds) PRODUCT
#ifdef TWINS
/* Folded into one, the two have two callers and are not inlined. */
static double twin(double value, int rounds) PRODUCT
#endif

volatile double value = 1 + 0x1p-30, offset = -1;

int main(int argc, char **argv) {
    printf("%a\n", product(value, argc) + offset);
#ifdef TWINS
    printf("%a\n", twin(value, argc) + offset);
#endif
    return argv[0] == NULL;
}
