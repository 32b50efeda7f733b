/* Runs 200 timers and sends to two neighbours. Each rank prints when it entered and left MPI_Finalize. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <time.h>

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_REALTIME, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int rank, size, received;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    /* One binary serves whichever profiler is preloaded, or none. */
    void (*start)(const char *) = dlsym(RTLD_DEFAULT, "Tau_start"), (*stop)(const char *) = dlsym(RTLD_DEFAULT, "Tau_stop");
    for (int call = 0; start && call < 2000; call++) {
        char name[32];
        snprintf(name, sizeof name, "kernel_%d", (call + rank) % 200);
        start(name), stop(name);
    }
    for (int step = -1; step <= 1; step += 2)
        MPI_Sendrecv(&rank, 1, MPI_INT, (rank + size + step) % size, 0, &received, 1, MPI_INT,
                     (rank + size - step) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
    double entered = now();
    MPI_Finalize();
    printf("finalize %.6f %.6f\n", entered, now());
    return 0;
}
