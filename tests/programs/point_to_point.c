/* Every way to send, on every kind of communicator. For 4 ranks. */
#include "expect.h"

#define WORLD MPI_COMM_WORLD
static int rank, next, previous;
static double out[4096], in[4096];

static void send_modes(void) {
    MPI_Request requests[2];
    MPI_Status statuses[2];
#define RECEIVE CALL(MPI_Irecv, in, 4096, MPI_DOUBLE, previous, 0, WORLD, &requests[0]), CALL(MPI_Barrier, WORLD)
#define BLOCKING(function, count) \
    RECEIVE, SEND(next, 8 * count, function, out, count, MPI_DOUBLE, next, 0, WORLD), CALL(MPI_Wait, requests, statuses)
#define IMMEDIATE(function, count)                                                                \
    RECEIVE, SEND(next, 8 * count, function, out, count, MPI_DOUBLE, next, 0, WORLD, &requests[1]), \
        CALL(MPI_Waitall, 2, requests, statuses)
    BLOCKING(MPI_Send, 1), BLOCKING(MPI_Ssend, 2), BLOCKING(MPI_Bsend, 3), BLOCKING(MPI_Rsend, 4);
    BLOCKING(MPI_Send, 0);
    IMMEDIATE(MPI_Isend, 5), IMMEDIATE(MPI_Issend, 6), IMMEDIATE(MPI_Ibsend, 7), IMMEDIATE(MPI_Irsend, 8);
    SEND(next, 72, MPI_Sendrecv, out, 9, MPI_DOUBLE, next, 0, in, 99, MPI_DOUBLE, previous, 0, WORLD, statuses);
    SEND(previous, 40, MPI_Sendrecv_replace, in, 10, MPI_INT, previous, 0, next, 0, WORLD, statuses);
    CALL(MPI_Send, out, 11, MPI_DOUBLE, MPI_PROC_NULL, 0, WORLD);
#if MPI_VERSION >= 4
    BLOCKING(MPI_Send_c, 12), IMMEDIATE(MPI_Isend_c, 13);
    SEND(next, 112, MPI_Isendrecv, out, 14, MPI_DOUBLE, next, 0, in, 14, MPI_DOUBLE, previous, 0, WORLD, requests);
    CALL(MPI_Wait, requests, statuses);
    CALL(MPI_Send_c, out, 1L << 33, MPI_DOUBLE, MPI_PROC_NULL, 0, WORLD);
#endif
}

/* MPI reuses the handle of a freed datatype. */
static void datatypes(void) {
    for (int blocks = 1; blocks < 5; blocks++) {
        MPI_Datatype strided;
        CALL(MPI_Type_vector, blocks, 2, 7, MPI_DOUBLE, &strided);
        CALL(MPI_Type_commit, &strided);
        SEND(next, 3 * blocks * 16, MPI_Sendrecv, out, 3, strided, next, 0, in, 3, strided, previous, 0, WORLD, MPI_STATUS_IGNORE);
        CALL(MPI_Type_free, &strided);
    }
}

/* Likewise for communicators, also where no wrapper sees them freed. */
static void communicators(void) {
    for (int shift = 0; shift < 4; shift++) {
        MPI_Comm rotated;
        CALL(MPI_Comm_split, WORLD, 0, (rank + shift) % 4, &rotated);
        MPI_Request request;
        SEND((4 - shift) % 4, 8, MPI_Isend, out, 1, MPI_DOUBLE, 0, 0, rotated, &request);
        for (int sender = 0; (rank + shift) % 4 == 0 && sender < 4; sender++)
            CALL(MPI_Recv, in, 1, MPI_DOUBLE, sender, 0, rotated, MPI_STATUS_IGNORE);
        CALL(MPI_Wait, &request, MPI_STATUS_IGNORE);
        if (shift % 2) CALL(MPI_Comm_free, &rotated);
        else PMPI_Comm_free(&rotated);
    }
    SEND(rank, 16, MPI_Sendrecv, out, 2, MPI_DOUBLE, 0, 0, in, 2, MPI_DOUBLE, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);

    MPI_Comm half, across;
    CALL(MPI_Comm_split, WORLD, rank % 2, rank, &half);
    CALL(MPI_Intercomm_create, half, 0, WORLD, 1 - rank % 2, 7, &across);
    SEND(rank ^ 1, 24, MPI_Sendrecv, out, 3, MPI_DOUBLE, rank / 2, 0, in, 3, MPI_DOUBLE, rank / 2, 0, across, MPI_STATUS_IGNORE);
    CALL(MPI_Comm_free, &across), CALL(MPI_Comm_free, &half);
}

static void persistent(void) {
    MPI_Request requests[2];
    MPI_Status statuses[2];
    for (int count = 1; count < 4; count++) {
        /* The two requests take turns at each other's handles. */
        if (count % 2) CALL(MPI_Recv_init, in, 9, MPI_DOUBLE, previous, 0, WORLD, &requests[0]);
        CALL(MPI_Send_init, out, count, MPI_DOUBLE, next, 0, WORLD, &requests[1]);
        if (count % 2 == 0) CALL(MPI_Recv_init, in, 9, MPI_DOUBLE, previous, 0, WORLD, &requests[0]);
        SEND(next, 8 * count, MPI_Startall, 2, requests);
        CALL(MPI_Waitall, 2, requests, statuses);
        CALL(MPI_Start, &requests[0]);
        SEND(next, 8 * count, MPI_Start, &requests[1]);
        CALL(MPI_Waitall, 2, requests, statuses);
        CALL(MPI_Request_free, &requests[0]), CALL(MPI_Request_free, &requests[1]);
    }
    /* Restarted while its last message is still buffered. */
    CALL(MPI_Bsend_init, out, 4096, MPI_DOUBLE, next, 0, WORLD, requests);
    for (int start = 0; start < 3; start++) SEND(next, 8 * 4096, MPI_Start, requests), CALL(MPI_Wait, requests, statuses);
    for (int start = 0; start < 3; start++) CALL(MPI_Recv, in, 4096, MPI_DOUBLE, previous, 0, WORLD, statuses);
    CALL(MPI_Request_free, requests);
#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
    CALL(MPI_Precv_init, in, 2, 5, MPI_DOUBLE, previous, 0, WORLD, MPI_INFO_NULL, &requests[0]);
    CALL(MPI_Psend_init, out, 2, 5, MPI_DOUBLE, next, 0, WORLD, MPI_INFO_NULL, &requests[1]);
    SEND(next, 80, MPI_Startall, 2, requests);
    CALL(MPI_Pready_range, 0, 1, requests[1]);
    CALL(MPI_Waitall, 2, requests, statuses);
    CALL(MPI_Request_free, &requests[0]), CALL(MPI_Request_free, &requests[1]);
#endif
}

int main(int argc, char **argv) {
    static char buffered[1 << 18];
    MPI_Init(&argc, &argv);
    rank = world_rank(), next = (rank + 1) % 4, previous = (rank + 3) % 4;
    CALL(MPI_Buffer_attach, buffered, sizeof buffered);
    send_modes(), datatypes(), communicators(), persistent();
    return MPI_Finalize();
}
