/* Changes its directory after enough calls to have begun a trace file. */
#include <mpi.h>
#include <unistd.h>

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    for (int call = 0; call < 10000; call++) MPI_Barrier(MPI_COMM_SELF);
    if (chdir("later")) return 1;
    return MPI_Finalize();
}
