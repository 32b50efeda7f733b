/* A solver whose costs are sleeps, so that they hold on a busy machine.
 * Arguments: the milliseconds of all cells together, the percentage of them that the last rank
 * gets (0 for an even share), and the milliseconds for which rank 0 alone writes. */
#include <mpi.h>
#include <stdlib.h>
#include <unistd.h>

#define STEPS 2

#ifdef EDITED
#line 200
#endif

__attribute__((noinline)) void relax(double milliseconds) { usleep(milliseconds * 1000 / STEPS); }

__attribute__((noinline)) void save(int milliseconds) { usleep(milliseconds * 1000 / STEPS + 1); }

int main(int argc, char **argv) {
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    double last = atoi(argv[2]) ? atoi(argv[2]) / 100.0 : 1.0 / size;
    double share = rank == size - 1 ? last : (1 - last) / (size - 1);
    for (int step = 0; step < STEPS; step++) {
        relax(share * atoi(argv[1]));
        if (rank == 0)
            save(atoi(argv[3]));
        MPI_Barrier(MPI_COMM_WORLD);
    }
    return MPI_Finalize();
}
