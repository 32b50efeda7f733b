/* Starts and completes 4 million persistent requests in few calls. */
#include <mpi.h>

enum { PAIRS = 100, ROUNDS = 20000 };

int main(int argc, char **argv) {
    static char sent, received[PAIRS];
    MPI_Request requests[2 * PAIRS];
    MPI_Init(&argc, &argv);
    for (int at = 0; at < PAIRS; at++) {
        MPI_Recv_init(received + at, 1, MPI_CHAR, 0, at, MPI_COMM_SELF, requests + at);
        MPI_Send_init(&sent, 1, MPI_CHAR, 0, at, MPI_COMM_SELF, requests + PAIRS + at);
    }
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Startall(2 * PAIRS, requests);
        MPI_Waitall(2 * PAIRS, requests, MPI_STATUSES_IGNORE);
    }
    return MPI_Finalize();
}
