/* The C half of bindings.F90. */
#include <mpi.h>

/* Only the first counts. */
void c_barrier(void) {
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Pcontrol(0, "further", 2.0);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Pcontrol(1);
}

/* Starts one request, and makes another that sends 8 bytes to the other rank. */
void c_start_and_plan(const MPI_Fint *comm, const MPI_Fint *started, MPI_Fint *planned) {
    static char out[8];
    int rank;
    PMPI_Comm_rank(MPI_Comm_f2c(*comm), &rank);
    MPI_Request request = MPI_Request_f2c(*started);
    MPI_Start(&request);
    MPI_Send_init(out, 8, MPI_BYTE, 1 - rank, 0, MPI_Comm_f2c(*comm), &request);
    *planned = MPI_Request_c2f(request);
}
