/* A job that does next to nothing. Rank 0 prints its peak memory in kB, once all is written. */
#define _GNU_SOURCE
#include <mpi.h>

#include "measure.h"

int main(int argc, char **argv) {
    wake_caliper();
    MPI_Init(&argc, &argv);
    int rank, sum;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Finalize();
    if (rank == 0) printf("result %ld\n", peak_kilobytes());
    return 0;
}
