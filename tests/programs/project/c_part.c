#include <setjmp.h>

static jmp_buf target;

__attribute__((noinline)) double c_step(double value) { return value / 3 + 1; }

double c_part(double start) {
    volatile double value = c_step(c_step(c_step(start)));
    if (!setjmp(target)) longjmp(target, 1);
    return value;
}
