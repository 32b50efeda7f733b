/* The argument chooses a run:
 *   steps    rank 0 waits for rank 1 in ten threads, one after another
 *   abort    every rank calls MPI_Abort
 *   pmpi     only PMPI_ names are called
 *   session  a session is used before MPI_Init and after MPI_Finalize */
#include <pthread.h>
#include <string.h>

#include "expect.h"

static void *barrier(void *unused) {
    MPI_Barrier(MPI_COMM_WORLD);
    return unused;
}

static void steps(void) {
    int provided, rank;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int step = 0; step < 10; step++) {
        pthread_t thread;
        if (rank == 1) usleep(20000);
        CHECK(pthread_create(&thread, NULL, barrier, NULL) == 0);
        CHECK(pthread_join(thread, NULL) == 0);
    }
    MPI_Finalize();
}

static void session(void) {
#if MPI_VERSION >= 4
    MPI_Session own;
    MPI_Group group;
    MPI_Comm comm;
    int rank;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &own);
    MPI_Init(NULL, NULL);
    MPI_Group_from_session_pset(own, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "all", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Comm_rank(comm, &rank);
    MPI_Finalize();
    if (rank == 1) usleep(200000);
    MPI_Barrier(comm);
    MPI_Group_free(&group);
    MPI_Comm_free(&comm);
    MPI_Session_finalize(&own);
#endif
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    if (!strcmp(argv[1], "steps")) steps();
    if (!strcmp(argv[1], "session")) session();
    if (!strcmp(argv[1], "pmpi")) return PMPI_Init(NULL, NULL) || PMPI_Finalize();
    if (!strcmp(argv[1], "abort")) {
        MPI_Init(NULL, NULL);
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_Abort(MPI_COMM_WORLD, 3);
    }
    return 0;
}
