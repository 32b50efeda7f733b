/* Rank r sends 10 messages of 512(r+1) bytes to the next rank. Arguments add one twist each:
 * chdir DIR, late RANK, exit, abort, pause. */
#include <string.h>

#include "expect.h"

int main(int argc, char **argv) {
    const char *twist = argc > 1 ? argv[1] : "";
    MPI_Init(&argc, &argv);
    int rank, size, sum;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (!strcmp(twist, "chdir")) CHECK(chdir(argv[2]) == 0);

    char *out = calloc(size, 512), *in = calloc(size, 512);
    for (int step = 0; step < 10; step++) {
        MPI_Request request;
        MPI_Irecv(in, 512 * size, MPI_CHAR, MPI_ANY_SOURCE, step, MPI_COMM_WORLD, &request);
        MPI_Send(out, 512 * (rank + 1), MPI_CHAR, (rank + 1) % size, step, MPI_COMM_WORLD);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    double start = MPI_Wtime();
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    CHECK(MPI_Wtime() >= start && MPI_Wtime() < start + 240);
    printf("rank %d has sum %d\n", rank, sum);
    fflush(stdout);

    if (!strcmp(twist, "late") && rank == atoi(argv[2])) sleep(2);
    if (!strcmp(twist, "exit") && rank == 0) exit(3);
    if (!strcmp(twist, "abort") && rank == 0) MPI_Abort(MPI_COMM_WORLD, 3);
    if (!strcmp(twist, "pause")) {
        printf("pid %d\n", getpid());
        fflush(stdout);
        MPI_Recv(in, 1, MPI_CHAR, rank, 99, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    return MPI_Finalize();
}
