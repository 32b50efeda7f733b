/* Never calls MPI_Init. In each of as many sessions as the argument says, one after another, rank r
 * sends 100(r+1) bytes to the rank before it, over a communicator that numbers the ranks backwards. */
#include "expect.h"

int main(int argc, char **argv) {
    CHECK(argc == 2);
    for (int round = 0; round < atoi(argv[1]); round++) {
        MPI_Session first, session;
        MPI_Group world;
        MPI_Comm all, backwards;
        int rank, size, sum;
        MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &first);
        MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
        MPI_Session_finalize(&first);
        MPI_Group_from_session_pset(session, "mpi://WORLD", &world);
        MPI_Comm_create_from_group(world, "all", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &all);
        MPI_Comm_rank(all, &rank);
        MPI_Comm_size(all, &size);
        MPI_Comm_split(all, 0, -rank, &backwards);
        char out[1000] = "", in[1000];
        MPI_Sendrecv(out, 100 * (rank + 1), MPI_CHAR, (size - rank) % size, 0, in, sizeof in, MPI_CHAR,
                     MPI_ANY_SOURCE, 0, backwards, MPI_STATUS_IGNORE);
        MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, all);
        printf("rank %d has sum %d\n", rank, sum);
        MPI_Comm_free(&backwards);
        MPI_Comm_free(&all);
        MPI_Group_free(&world);
        MPI_Session_finalize(&session);
    }
    return 0;
}
