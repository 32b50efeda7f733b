/* A short hot function, a long one, deep recursion and a loop of tail calls. */
#include "common.h"

KEPT void tiny(void) { sink++; }
KEPT void kernel(void) {
    for (int call = 0; call < 3000; call++) tiny();
    usleep(20);
    sink++;
}

KEPT void bottom(void) { usleep(30000), sink++; }
KEPT void plunge(int depth) {
    if (depth) plunge(depth - 1);
    else bottom();
    sink++;
}

KEPT long odd(long steps);
KEPT long even(long steps) { return steps ? odd(steps - 1) : 1; }
KEPT long odd(long steps) { return steps ? even(steps - 1) : 0; }

int main(void) {
    for (int call = 0; call < 100; call++) kernel();
    plunge(9999);
#ifndef __clang__
    sink += even(20000000);
#endif
    kernel();
    return 0;
}
