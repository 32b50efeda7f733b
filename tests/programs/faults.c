/* Runs with the fault that its argument names, or with none. Work is sleep and loops end by the
 * clock, so that the times hold on a busy machine. */
#include <mpi.h>
#include <string.h>
#include <unistd.h>

#define KERNEL __attribute__((noipa)) static void

static int rank, pace = 1;
static volatile int calls;

KERNEL solve(int milliseconds) { usleep(1000 * pace * milliseconds), calls++; }
KERNEL update(int milliseconds) { usleep(1000 * pace * milliseconds), calls++; }
KERNEL write_output(int milliseconds) { usleep(1000 * milliseconds), calls++; }

static void agree(void) {
    int value = rank;
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
}

/* To itself, since messages between ranks that take turns on a core are as slow as the scheduler. */
KERNEL flood(void) {
    double sent = 0, received;
    for (double end = MPI_Wtime() + 0.8; MPI_Wtime() < end;)
        for (int message = 0; message < 100; message++)
            MPI_Sendrecv(&sent, 1, MPI_DOUBLE, rank, 0, &received, 1, MPI_DOUBLE, rank, 0, MPI_COMM_WORLD,
                         MPI_STATUS_IGNORE);
}

KERNEL poll_for(int sender) {
    int message, has_come = 0;
    MPI_Request request;
    MPI_Irecv(&message, 1, MPI_INT, sender, 0, MPI_COMM_WORLD, &request);
    while (!has_come) MPI_Test(&request, &has_come, MPI_STATUS_IGNORE);
}

KERNEL scribble(void) {
    MPI_File file;
    MPI_File_open(MPI_COMM_WORLD, "scribbles", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    for (double end = MPI_Wtime() + 0.8; MPI_Wtime() < end;)
        MPI_File_write_at(file, 4 * rank, &rank, 1, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
}

int main(int argc, char **argv) {
    int provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    const char *fault = argv[1];
    if (!strcmp(fault, "imbalance")) {
        solve(rank == 2 ? 1200 : 200);
        update(100);
    } else if (!strcmp(fault, "phases")) {
        solve(rank == 0 ? 800 : 150);
        MPI_Barrier(MPI_COMM_WORLD);
        update(rank == 1 ? 800 : 150);
    } else if (!strcmp(fault, "serial")) {
        solve(200);
        if (rank == 0) write_output(1000);
    } else if (!strcmp(fault, "flood")) {
        flood();
    } else if (!strcmp(fault, "polling")) {
        for (int sender = 0; sender < 2; sender++) {
            if (rank == sender) solve(500), MPI_Send(&rank, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD);
            else poll_for(sender);
        }
    } else if (!strcmp(fault, "files")) {
        scribble();
    } else if (!strcmp(fault, "threads")) {
#pragma omp parallel num_threads(4)
        solve(50);
        write_output(1200);
    } else if (!strcmp(fault, "host")) {
        char host[256] = "";
        gethostname(host, sizeof host - 1);
        pace = strcmp(host, "host3") ? 1 : 4;
        solve(200);
        update(200);
    } else {
        solve(1500);
        update(500);
    }
    agree();
    return MPI_Finalize();
}
