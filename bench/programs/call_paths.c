/* 10 functions that call each other to a depth of 4, each call path 200 times with times that vary.
 * Rank 0 prints its peak memory in kB, once all is written. An argument names a file to wait for. */
#define _GNU_SOURCE
#include <mpi.h>
#include <unistd.h>

#include "measure.h"

static volatile long sink;
static void (*const functions[10])(int);

#define DEFINE(name)                                                             \
    static void name(int depth) {                                                \
        for (int callee = 0; depth > 1 && callee < 10; callee++) functions[callee](depth - 1); \
        for (int step = 1 << random() % 9; step > 0; step--) sink += __LINE__;   \
    }
DEFINE(assemble_matrix)
DEFINE(apply_boundary_conditions)
DEFINE(compute_fluxes)
DEFINE(compute_residual)
DEFINE(exchange_halo_cells)
DEFINE(interpolate_to_faces)
DEFINE(limit_gradients)
DEFINE(precondition)
DEFINE(update_viscosity)
DEFINE(advance_in_time)
static void (*const functions[10])(int) = {assemble_matrix, apply_boundary_conditions, compute_fluxes, compute_residual,
                                           exchange_halo_cells, interpolate_to_faces, limit_gradients, precondition,
                                           update_viscosity, advance_in_time};

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    /* Nine of the ten at the top make 9,999 paths under main. */
    for (int round = 0; round < 200 * 9; round++) functions[round % 9](4);
    while (argc > 1 && access(argv[1], F_OK)) usleep(100000);
    MPI_Finalize();
    if (rank == 0) printf("result %ld\n", peak_kilobytes());
    return 0;
}
