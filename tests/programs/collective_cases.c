/* Collectives of known cases from known places, and 64 MiB that only rank 1 touches. For 2 ranks. */
#include <string.h>

#include "expect.h"

static char out[4096], in[4096];

static void keep_first(void *first, void *second, int *count, MPI_Datatype *type) {
    (void)type, memcpy(second, first, *count);
}

__attribute__((noinline)) static void wait_for_rank_1(void) {
    if (world_rank() == 1) usleep(200000);
    CHECK(MPI_Barrier(MPI_COMM_WORLD) == MPI_SUCCESS); /* the caller */
}

int main(int argc, char **argv) {
    MPI_Op ordered;
    MPI_Init(&argc, &argv);
    MPI_Op_create(keep_first, 0, &ordered);
    for (int bytes = 1022; bytes < 1025; bytes++) MPI_Bcast(out, bytes, MPI_BYTE, 1, MPI_COMM_WORLD);
    MPI_Bcast(out, 1024, MPI_BYTE, 0, MPI_COMM_WORLD);
    MPI_Allreduce(out, in, 8, MPI_BYTE, ordered, MPI_COMM_WORLD);
    MPI_Allreduce(out, in, 8, MPI_BYTE, MPI_BOR, MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_SELF);
    wait_for_rank_1();
    if (world_rank() == 1) {
        volatile char *memory = malloc(64 << 20);
        CHECK(memory);
        for (int at = 0; at < 64 << 20; at += 4096) memory[at] = 1;
        free((void *)memory);
    }
    return MPI_Finalize();
}
