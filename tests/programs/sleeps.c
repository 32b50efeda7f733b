/* Sleeps inside MPI calls, through a reduction operation, and outside them. Each call's time is
 * printed as seen from within and from without, and what the profile says must lie between. */
#include <time.h>

#include "expect.h"

static double inner;

static double microseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e6 + now.tv_nsec / 1e3;
}

static void doze(void *duration, void *unused, int *count, MPI_Datatype *type) {
    (void)unused, (void)count, (void)type;
    double start = microseconds();
    usleep(*(int *)duration);
    MPI_Barrier(MPI_COMM_SELF);
    inner = microseconds() - start;
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    double began = microseconds();
    MPI_Op sleep_op;
    MPI_Op_create(doze, 1, &sleep_op);
    for (int call = 0; call < 201; call++) {
        int duration = call % 50 == 49 ? 20000 + 100 * call : 1000 + 10 * call, unused = 0;
        double start = microseconds();
        MPI_Reduce_local(&duration, &unused, 1, MPI_INT, sleep_op);
        double outer = microseconds() - start;
        printf("call %f %f\n", inner, outer);
    }
    usleep(300000);
    printf("work %f\n", microseconds() - began);
    return MPI_Finalize();
}
