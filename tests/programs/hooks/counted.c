/* Calls a function as often as its argument says. */
#include <mpi.h>

#include "common.h"

KEPT void tiny(void) { sink++; }

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    for (long calls = atol(argv[1]); calls > 0; calls--) tiny();
    return MPI_Finalize();
}
