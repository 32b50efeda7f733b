/* Functions in the shapes that compilers give them. */
#include <mpi.h>

#include "common.h"

KEPT void leaf(void) { sink++; }
KEPT static void same_name(void) { leaf(), sink++; }
void other_file(void);

/* gcc makes a clone of it for each constant. */
__attribute__((noinline)) static long cloned(long factor, int steps) {
    long sum = 0;
    for (int step = 0; step < steps; step++) sum += factor * sink / (factor + step);
    return sum;
}

KEPT void descend(int depth) {
    if (depth) descend(depth - 1);
    else usleep(20000);
    sink++;
}

KEPT void ends_in_a_call(void) { sink++, leaf(); }
KEPT void ends_in_a_chain(void) { sink++, ends_in_a_call(); }
KEPT void ends_in_a_pointer(void (*next)(void)) { sink++, next(); }
KEPT void ends_in_libc(void) { sink++, usleep(5000); }
/* Two of its arguments are on the stack, and one is a float among varying ones. */
KEPT int ends_in_printf(const char *format, long a, long b, long c, long d, long e, long f, long g, double h) {
    return printf(format, a, b, c, d, e, f, g, h);
}
KEPT void ends_in_mpi(void) { sink++, MPI_Barrier(MPI_COMM_WORLD); }

KEPT long odd(long steps);
KEPT long even(long steps) { return steps ? odd(steps - 1) : 1; }
KEPT long odd(long steps) { return steps ? even(steps - 1) : 0; }

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    for (int round = 0; round < 3; round++) {
        same_name(), other_file();
        sink += cloned(3, argc) + cloned(5, argc) + cloned(argc, 7);
        ends_in_a_chain(), ends_in_a_pointer(leaf), ends_in_libc(), leaf(), ends_in_mpi();
    }
    descend(3);
    sink += ends_in_printf("passed %ld %ld %ld %ld %ld %ld %ld %g\n", 1, 2, 3, 4, 5, 6, 7, 0.5);
    printf("%ld %ld\n", sink, even(99));
    MPI_Finalize();
    return 0;
}
