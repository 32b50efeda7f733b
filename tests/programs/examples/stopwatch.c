/* Preloaded, it times each fence epoch with MPI_Wtime, and writes the seconds to seconds.RANK. */
#include "next.h"

#include <stdio.h>

enum { MAX_EPOCHS = 10000 };
static double seconds[MAX_EPOCHS];
static int fences;

int MPI_Win_fence(int assertions, MPI_Win window) {
    int epoch = fences / 2 % MAX_EPOCHS, is_start = fences++ % 2 == 0;
    if (is_start) seconds[epoch] = PMPI_Wtime();
    int result = NEXT(Win_fence)(assertions, window);
    if (!is_start) seconds[epoch] = PMPI_Wtime() - seconds[epoch];
    return result;
}
ALSO_PMPI(Win_fence);

int MPI_Win_free(MPI_Win *window) {
    int rank;
    char name[32];
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    snprintf(name, sizeof name, "seconds.%d", rank);
    FILE *file = fopen(name, "w");
    if (!file) return PMPI_Abort(MPI_COMM_WORLD, 1);
    for (int epoch = 0; epoch < fences / 2 && epoch < MAX_EPOCHS; epoch++) fprintf(file, "%.9f\n", seconds[epoch]);
    fclose(file);
    return NEXT(Win_free)(window);
}
ALSO_PMPI(Win_free);
