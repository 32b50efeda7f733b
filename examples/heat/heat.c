/* Heat on a square plate whose top edge is held hot, by Jacobi iteration. Each rank has a strip of
 * rows. Rank 0's is twice as tall as the others', so they wait for it: see who does in the profile.
 * Usage: heat [SIZE [STEPS]] */
#include <limits.h>
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    int rows, columns, above, below;
    double *cells, *next; /* Each with a halo row on either side. */
} Strip;

__attribute__((noinline)) static void exchange_halos(Strip *strip) {
    int columns = strip->columns;
    double *top = strip->cells + columns, *bottom = strip->cells + (size_t)strip->rows * columns;
    MPI_Request requests[4];
    MPI_Status statuses[4];
    MPI_Irecv(top - columns, columns, MPI_DOUBLE, strip->above, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(bottom + columns, columns, MPI_DOUBLE, strip->below, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Isend(top, columns, MPI_DOUBLE, strip->above, 0, MPI_COMM_WORLD, &requests[2]);
    MPI_Isend(bottom, columns, MPI_DOUBLE, strip->below, 0, MPI_COMM_WORLD, &requests[3]);
    MPI_Waitall(4, requests, statuses);
}

/* Takes one step, and gives the sum of the squared changes. Inlined, it would be timed as part of main. */
__attribute__((noinline)) static double relax(Strip *strip) {
    size_t columns = strip->columns;
    double *cells = strip->cells, *next = strip->next, change = 0;
    for (size_t row = 1; row <= (size_t)strip->rows; row++)
        for (size_t at = row * columns + 1; at < (row + 1) * columns - 1; at++) {
            next[at] = (cells[at - 1] + cells[at + 1] + cells[at - columns] + cells[at + columns]) / 4;
            change += (next[at] - cells[at]) * (next[at] - cells[at]);
        }
    strip->cells = next;
    strip->next = cells;
    return change;
}

/* Gives 0 for anything but a positive int. */
static int parse_count(const char *text) {
    char *rest;
    long count = strtol(text, &rest, 10);
    return *rest || count < 0 || count > INT_MAX ? 0 : (int)count;
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int rank, ranks, size = argc > 1 ? parse_count(argv[1]) : 1200, steps = argc > 2 ? parse_count(argv[2]) : 500;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    int wants_help = argc > 1 && (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h"));
    if (wants_help || argc > 3 || size < ranks + 2 || steps < 1) {
        if (rank == 0) fprintf(wants_help ? stdout : stderr,
                               "usage: heat [SIZE [STEPS]], both whole numbers, with SIZE at least %d\n", ranks + 2);
        MPI_Finalize();
        return wants_help ? 0 : 2;
    }

    int share = size / (ranks + 1), rows = rank ? share : size - share * (ranks - 1);
    Strip strip = {rows, size, rank ? rank - 1 : MPI_PROC_NULL, rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL,
                   calloc((size_t)(rows + 2) * size, sizeof(double)), calloc((size_t)(rows + 2) * size, sizeof(double))};
    if (!strip.cells || !strip.next) MPI_Abort(MPI_COMM_WORLD, 1);
    for (int column = 0; rank == 0 && column < size; column++) strip.cells[column] = strip.next[column] = 100;

    double change = 0;
    for (int step = 0; step < steps; step++) {
        exchange_halos(&strip);
        change = relax(&strip);
        MPI_Allreduce(MPI_IN_PLACE, &change, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
    if (rank == 0) printf("after %d steps the plate changes by %.6f a step\n", steps, sqrt(change));
    free(strip.cells);
    free(strip.next);
    return MPI_Finalize();
}
