/* Every collective in every form, one-sided calls and file access. For 3 ranks. Arguments that the
 * standard says are ignored are null. */
#include "expect.h"
#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

#define WORLD MPI_COMM_WORLD
#define NO_TYPE MPI_DATATYPE_NULL
static int rank, out[256], in[256];
static const int counts[] = {1, 2, 3}, places[] = {0, 16, 32}, twos[] = {2, 2, 2};
static MPI_Request request;

#define WAIT CALL(MPI_Wait, &request, MPI_STATUS_IGNORE)
#define STARTED(bytes, init, ...) \
    (CALL(init, __VA_ARGS__, MPI_INFO_NULL, &request), SIZED(bytes, MPI_Start, &request), WAIT, CALL(MPI_Request_free, &request))
#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
#define PERSISTENT(bytes, name, ...) STARTED(bytes, MPI_##name##_init, __VA_ARGS__)
#else
#define PERSISTENT(bytes, name, ...) STARTED(bytes, MPIX_##name##_init, __VA_ARGS__)
#endif
#define ALL_FORMS(bytes, name, immediate, ...)                                           \
    (SIZED(bytes, MPI_##name, __VA_ARGS__), SIZED(bytes, MPI_##immediate, __VA_ARGS__, &request), WAIT, \
     PERSISTENT(bytes, name, __VA_ARGS__))

static void within_a_group(void) {
    int own = counts[rank], is_root = rank == 1;
    const int mine[] = {own, own, own};
    const MPI_Datatype types[] = {MPI_INT, MPI_INT, MPI_INT};
    ALL_FORMS(-1, Barrier, Ibarrier, WORLD);
    ALL_FORMS(20, Bcast, Ibcast, out, 5, MPI_INT, 1, WORLD);
    ALL_FORMS(24, Reduce, Ireduce, out, in, 6, MPI_INT, MPI_SUM, 1, WORLD);
    ALL_FORMS(28, Allreduce, Iallreduce, out, in, 7, MPI_INT, MPI_SUM, WORLD);
    ALL_FORMS(32, Scan, Iscan, out, in, 8, MPI_INT, MPI_SUM, WORLD);
    ALL_FORMS(36, Exscan, Iexscan, out, in, 9, MPI_INT, MPI_SUM, WORLD);
    ALL_FORMS(8, Reduce_scatter_block, Ireduce_scatter_block, out, in, 2, MPI_INT, MPI_SUM, WORLD);
    ALL_FORMS(4 * own, Reduce_scatter, Ireduce_scatter, out, in, counts, MPI_INT, MPI_SUM, WORLD);
    ALL_FORMS(12, Gather, Igather, out, 3, MPI_INT, in, 3, MPI_INT, 1, WORLD);
    ALL_FORMS(16, Scatter, Iscatter, out, 4, MPI_INT, in, 4, MPI_INT, 1, WORLD);
    ALL_FORMS(4 * own, Gatherv, Igatherv, out, own, MPI_INT, in, counts, places, MPI_INT, 1, WORLD);
    ALL_FORMS(4 * own, Scatterv, Iscatterv, out, counts, places, MPI_INT, in, own, MPI_INT, 1, WORLD);
    ALL_FORMS(20, Allgather, Iallgather, out, 5, MPI_INT, in, 5, MPI_INT, WORLD);
    ALL_FORMS(4 * own, Allgatherv, Iallgatherv, out, own, MPI_INT, in, counts, places, MPI_INT, WORLD);
    ALL_FORMS(24, Alltoall, Ialltoall, out, 6, MPI_INT, in, 6, MPI_INT, WORLD);
    ALL_FORMS(24, Alltoallv, Ialltoallv, out, counts, places, MPI_INT, in, mine, places, MPI_INT, WORLD);
    ALL_FORMS(24, Alltoallw, Ialltoallw, out, counts, places, types, in, mine, places, types, WORLD);

    if (is_root) {
        SIZED(12, MPI_Gather, MPI_IN_PLACE, 99, NO_TYPE, in, 3, MPI_INT, 1, WORLD);
        SIZED(8, MPI_Scatterv, out, counts, places, MPI_INT, MPI_IN_PLACE, 99, NO_TYPE, 1, WORLD);
    } else {
        SIZED(12, MPI_Gather, out, 3, MPI_INT, NULL, 99, NO_TYPE, 1, WORLD);
        SIZED(4 * own, MPI_Scatterv, NULL, NULL, NULL, NO_TYPE, in, own, MPI_INT, 1, WORLD);
    }
    SIZED(20, MPI_Allgather, MPI_IN_PLACE, 99, NO_TYPE, in, 5, MPI_INT, WORLD);
    SIZED(24, MPI_Alltoallv, MPI_IN_PLACE, NULL, NULL, NO_TYPE, in, twos, places, MPI_INT, WORLD);
#if MPI_VERSION >= 4
    const MPI_Count large[] = {1, 2, 3};
    const MPI_Aint far[] = {0, 16, 32};
    SIZED(28, MPI_Allreduce_c, out, in, 7, MPI_INT, MPI_SUM, WORLD);
    SIZED(4 * own, MPI_Allgatherv_c, out, own, MPI_INT, in, large, far, MPI_INT, WORLD);
#endif
}

/* Ranks 0 and 1 face rank 2. Rank 0 is the root. */
static void across_groups(void) {
    MPI_Comm side, across;
    CALL(MPI_Comm_split, WORLD, rank / 2, rank, &side);
    CALL(MPI_Intercomm_create, side, 0, WORLD, rank < 2 ? 2 : 0, 0, &across);
    int root = rank == 0 ? MPI_ROOT : rank == 1 ? MPI_PROC_NULL : 0;
    SIZED(rank == 1 ? -1 : 20, MPI_Bcast, out, 5, MPI_INT, root, across);
    SIZED(rank == 1 ? -1 : 12, MPI_Gather, out, rank == 2 ? 3 : 99, MPI_INT, in, rank == 0 ? 3 : 99, MPI_INT, root, across);
    SIZED(rank < 2 ? 4 : 8, MPI_Allgather, out, rank < 2 ? 1 : 2, MPI_INT, in, rank < 2 ? 2 : 1, MPI_INT, across);
    SIZED(rank < 2 ? 8 : 16, MPI_Alltoallv, out, twos, places, MPI_INT, in, twos, places, MPI_INT, across);
    CALL(MPI_Comm_free, &across), CALL(MPI_Comm_free, &side);
}

static void among_neighbours(void) {
    MPI_Comm ring, star;
    const MPI_Aint offsets[] = {0, 64};
    const MPI_Datatype types[] = {MPI_INT, MPI_INT};
    CALL(MPI_Cart_create, WORLD, 1, (int[]){3}, (int[]){1}, 0, &ring);
    ALL_FORMS(12, Neighbor_allgather, Ineighbor_allgather, out, 3, MPI_INT, in, 3, MPI_INT, ring);
    ALL_FORMS(8, Neighbor_allgatherv, Ineighbor_allgatherv, out, 2, MPI_INT, in, twos, places, MPI_INT, ring);
    ALL_FORMS(16, Neighbor_alltoall, Ineighbor_alltoall, out, 4, MPI_INT, in, 4, MPI_INT, ring);
    ALL_FORMS(16, Neighbor_alltoallv, Ineighbor_alltoallv, out, twos, places, MPI_INT, in, twos, places, MPI_INT, ring);
    ALL_FORMS(16, Neighbor_alltoallw, Ineighbor_alltoallw, out, twos, offsets, types, in, twos, offsets, types, ring);
    /* Rank 0 sends to the others, and they to nobody. */
    CALL(MPI_Dist_graph_create_adjacent, WORLD, rank > 0, (int[]){0}, twos, rank ? 0 : 2, counts, twos, MPI_INFO_NULL, 0, &star);
    SIZED(rank ? -1 : 16, MPI_Neighbor_alltoallv, out, twos, places, MPI_INT, in, twos, places, MPI_INT, star);
    CALL(MPI_Comm_free, &ring), CALL(MPI_Comm_free, &star);
}

static void windows_and_files(void) {
    MPI_Win window;
    int *base, target = (rank + 1) % 3;
    CALL(MPI_Win_allocate, 256, 4, MPI_INFO_NULL, WORLD, &base, &window);
    CALL(MPI_Win_fence, 0, window);
    SIZED(8, MPI_Put, out, 2, MPI_INT, target, 0, 2, MPI_INT, window);
    SIZED(12, MPI_Get, in, 3, MPI_INT, target, 8, 3, MPI_INT, window);
    SIZED(16, MPI_Accumulate, out, 4, MPI_INT, target, 16, 4, MPI_INT, MPI_SUM, window);
    SIZED(4, MPI_Fetch_and_op, out, in + 8, MPI_INT, target, 32, MPI_SUM, window);
    CALL(MPI_Put, out, 2, MPI_INT, MPI_PROC_NULL, 0, 2, MPI_INT, window);
    CALL(MPI_Win_fence, 0, window);
    CALL(MPI_Win_free, &window);

    MPI_File file;
    CALL(MPI_File_open, WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &file);
    SIZED(4, MPI_File_write_at_all, file, (1L << 32) + 4 * rank, &rank, 1, MPI_INT, MPI_STATUS_IGNORE);
    CALL(MPI_File_sync, file), CALL(MPI_Barrier, WORLD), CALL(MPI_File_sync, file);
    SIZED(4, MPI_File_read_at, file, (1L << 32) + 4 * rank, in, 1, MPI_INT, MPI_STATUS_IGNORE);
    CHECK(in[0] == rank);
    CALL(MPI_File_close, &file);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    rank = world_rank();
    within_a_group(), across_groups(), among_neighbours(), windows_and_files();
    return MPI_Finalize();
}
