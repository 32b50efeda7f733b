/* Preloaded behind rankprof, it stands in for a bug there: it blanks the first message of the merge,
 * so that the rank which gets it panics. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <string.h>

int PMPI_Recv(void *buffer, int count, MPI_Datatype type, int source, int tag, MPI_Comm comm, MPI_Status *status) {
    static int calls;
    int rank;
    __typeof__(PMPI_Recv) *real = dlsym(RTLD_NEXT, "PMPI_Recv");
    int result = real(buffer, count, type, source, tag, comm, status);
    PMPI_Comm_rank(comm, &rank);
    if (source < rank && calls++ == 0) memset(buffer, 0, count);
    return result;
}
