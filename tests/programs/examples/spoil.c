/* Preloaded, it makes the MPI function that SPOIL names do its work slightly wrong. */
#include "next.h"

#include <stdlib.h>
#include <string.h>

static int is_spoilt(const char *function) { return !strcmp(getenv("SPOIL"), function); }

/* These leave out their last element. */
#define SHORTEN(name) (count - is_spoilt(#name))

int MPI_Isend(const void *from, int count, MPI_Datatype type, int rank, int tag, MPI_Comm comm, MPI_Request *request) {
    return NEXT(Isend)(from, SHORTEN(Isend), type, rank, tag, comm, request);
}
ALSO_PMPI(Isend);

int MPI_Put(const void *from, int count, MPI_Datatype type, int rank, MPI_Aint at, int their_count,
            MPI_Datatype their_type, MPI_Win window) {
    return NEXT(Put)(from, SHORTEN(Put), type, rank, at, their_count - is_spoilt("Put"), their_type, window);
}
ALSO_PMPI(Put);

int MPI_Get(void *into, int count, MPI_Datatype type, int rank, MPI_Aint at, int their_count,
            MPI_Datatype their_type, MPI_Win window) {
    return NEXT(Get)(into, SHORTEN(Get), type, rank, at, their_count - is_spoilt("Get"), their_type, window);
}
ALSO_PMPI(Get);

/* Only its first call to rank 1 goes wrong, so that few elements of the result do. */
int MPI_Accumulate(const void *from, int count, MPI_Datatype type, int rank, MPI_Aint at, int their_count,
                   MPI_Datatype their_type, MPI_Op op, MPI_Win window) {
    static int has_spoilt;
    int less = rank == 1 && is_spoilt("Accumulate") && !has_spoilt++;
    return NEXT(Accumulate)(from, count - less, type, rank, at, their_count - less, their_type, op, window);
}
ALSO_PMPI(Accumulate);

int MPI_Allreduce(const void *from, void *into, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
    int result = NEXT(Allreduce)(from, into, count, type, op, comm);
    if (type == MPI_DOUBLE && is_spoilt("Allreduce")) ((double *)into)[count - 1] *= 1.000001;
    return result;
}
ALSO_PMPI(Allreduce);
