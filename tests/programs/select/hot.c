/* A short, hot function, one that is inlined, and one that a single rank calls. */
#include <mpi.h>

volatile int sink;

__attribute__((noinline)) void tiny(int n) { sink = n; }
__attribute__((noinline)) void only_on_rank_1(void) { sink = -1; }
int twice(int n) { return 2 * n; }

int main(int argc, char **argv) {
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int i = 0; i < 500000; i++) tiny(twice(i));
    if (rank == 1) only_on_rank_1();
    return MPI_Finalize();
}
