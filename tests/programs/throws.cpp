// An error handler throws through the MPI call.
#define OMPI_SKIP_MPICXX
#include <mpi.h>

#include <cstdio>

static void throw_code(MPI_Comm *, int *code, ...) { throw *code; }

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(throw_code, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    try {
        MPI_Comm_call_errhandler(MPI_COMM_WORLD, MPI_ERR_OTHER);
    } catch (int) {
        std::puts("caught");
    }
    return MPI_Finalize();
}
