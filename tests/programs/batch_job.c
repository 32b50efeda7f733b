/* Each rank saves its environment and arguments as environ.RANK and cmdline.RANK, after a barrier.
 * With STAY in its environment, it then outlasts any time limit. */
#include "expect.h"

static void save(const char *name, int rank) {
    char from[64], to[64];
    snprintf(from, sizeof from, "/proc/self/%s", name);
    snprintf(to, sizeof to, "%s.%d", name, rank);
    FILE *in = fopen(from, "r"), *out = fopen(to, "w");
    CHECK(in && out);
    for (int byte; (byte = getc(in)) != EOF;) putc(byte, out);
    fclose(in);
    fclose(out);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Barrier(MPI_COMM_WORLD);
    save("environ", rank);
    save("cmdline", rank);
    while (getenv("STAY")) pause();
    return MPI_Finalize();
}
