/* What a profiler adds to a small MPI call. Rounds through the MPI_ names, which it wraps,
 * alternate with the same rounds through the PMPI_ names, which it does not.
 * Usage: mpi_calls world|split */
#define _GNU_SOURCE
#include <mpi.h>
#include <string.h>

#include "measure.h"

enum { ROUNDS = 101, STEPS = 2000, CALLS_PER_STEP = 4 };

#define DEFINE_ROUND(name, MPI)                                                   \
    static double name(MPI_Comm comm, int peer) {                                 \
        double out = 1, in, sum, start = nanoseconds();                           \
        for (int step = 0; step < STEPS; step++) {                                \
            MPI_Request request;                                                  \
            MPI##_Irecv(&in, 1, MPI_DOUBLE, peer, 0, comm, &request);             \
            MPI##_Send(&out, 1, MPI_DOUBLE, peer, 0, comm);                       \
            MPI##_Wait(&request, MPI_STATUS_IGNORE);                              \
            MPI##_Allreduce(&in, &sum, 1, MPI_DOUBLE, MPI_SUM, comm);             \
        }                                                                         \
        return (nanoseconds() - start) / (STEPS * CALLS_PER_STEP);                \
    }
DEFINE_ROUND(wrapped, MPI)
DEFINE_ROUND(bare, PMPI)

int main(int argc, char **argv) {
    wake_caliper();
    MPI_Init(&argc, &argv);
    int rank, size;
    MPI_Comm comm = MPI_COMM_WORLD;
    MPI_Comm_rank(comm, &rank);
    if (argc > 1 && !strcmp(argv[1], "split")) MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &comm);
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);

    double added[ROUNDS], floors[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        floors[round] = measure_floor();
        PMPI_Barrier(comm);
        added[round] = wrapped(comm, size - 1 - rank) - bare(comm, size - 1 - rank);
    }
    if (rank == 0) printf("result %f %f\n", median(added, ROUNDS), median(floors, ROUNDS));
    return MPI_Finalize();
}
