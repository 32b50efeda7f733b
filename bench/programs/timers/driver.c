/* Times `subject`, which another file defines, against `baseline`, in interleaved rounds. Both take a
 * number of repetitions. This file is never instrumented. */
#define _GNU_SOURCE
#include <mpi.h>

#include "../measure.h"

enum { ROUNDS = 101, REPETITIONS = 20000 };

void subject(int repetitions);
__attribute__((weak)) void baseline(int repetitions) { (void)repetitions; }

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    double added[ROUNDS], floors[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        floors[round] = measure_floor();
        double start = nanoseconds();
        subject(REPETITIONS);
        double middle = nanoseconds();
        baseline(REPETITIONS);
        added[round] = (2 * middle - start - nanoseconds()) / REPETITIONS;
    }
    printf("result %f %f\n", median(added, ROUNDS), median(floors, ROUNDS));
    return MPI_Finalize();
}
