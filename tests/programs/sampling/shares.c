/* Spends 50, 30 and 20% of the given seconds in three functions. With OpenMP, each thread does. */
#include <stdlib.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif
#include "burn.h"

BURNER(half)
BURNER(three_tenths)
BURNER(fifth)

int main(int argc, char **argv) {
#ifdef WITH_MPI
    MPI_Init(&argc, &argv);
#endif
    double seconds = argc > 1 ? atof(argv[1]) : 1;
#ifdef _OPENMP
#pragma omp parallel num_threads(3)
#endif
    {
        half(0.5 * seconds);
        three_tenths(0.3 * seconds);
        fifth(0.2 * seconds);
    }
#ifdef WITH_MPI
    MPI_Finalize();
#endif
}
