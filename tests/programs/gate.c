/* Steps of known length, for a gate to judge. Usage: gate SMOOTH_MICROSECONDS REDUCTIONS [WORD...]
 * Rank 1 takes that long to smooth. Rank 0 writes the words to the file "words". */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#ifdef INLINE
#define MAY_INLINE inline __attribute__((always_inline))
#else
#define MAY_INLINE __attribute__((noinline))
#endif

static volatile int steps;

static MAY_INLINE void dot(void) {
    usleep(4000);
    steps++;
}

static __attribute__((noinline)) void solve(void) {
    dot();
    usleep(100);
    steps++;
}

static __attribute__((noinline)) void smooth(int microseconds) {
    usleep(microseconds);
    steps++;
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int rank, sum = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int step = 0; step < 4; step++) {
        solve();
        smooth(rank == 1 ? atoi(argv[1]) : 100);
    }
    for (int left = atoi(argv[2]); left > 0; left--) MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    FILE *words = rank == 0 && argc > 3 ? fopen("words", "w") : NULL;
    for (int at = 3; words && at < argc; at++) fprintf(words, "%s\n", argv[at]);
    if (words) fclose(words);
    return MPI_Finalize();
}
