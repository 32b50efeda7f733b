/* Compares each constant that the runtime assumes with this MPI's header. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stddef.h>
#include <stdint.h>

#include "expect.h"

#define COMPARE(name) printf("constant %s %ld %ld\n", #name, (long)(intptr_t)name, (long)assumed(#name))

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    intptr_t (*assumed)(const char *) = (intptr_t(*)(const char *))dlsym(RTLD_DEFAULT, "rankprof_mpi_constant");
    COMPARE(MPI_SUCCESS), COMPARE(MPI_COMM_WORLD), COMPARE(MPI_COMM_SELF), COMPARE(MPI_COMM_NULL);
    COMPARE(MPI_BYTE), COMPARE(MPI_ERRORS_RETURN), COMPARE(MPI_IN_PLACE), COMPARE(MPI_STATUS_IGNORE);
    COMPARE(MPI_PROC_NULL), COMPARE(MPI_ROOT), COMPARE(MPI_CART), COMPARE(MPI_GRAPH), COMPARE(MPI_DIST_GRAPH);
    COMPARE(MPI_STATUSES_IGNORE), COMPARE(MPI_NO_OP), COMPARE(sizeof(MPI_Status)), COMPARE(offsetof(MPI_Status,MPI_SOURCE));
    CHECK(MPI_ANY_SOURCE < 0);
    CHECK(MPI_UNDEFINED < 0 && MPI_PROC_NULL < 0 && MPI_ROOT < 0 && sizeof(MPI_Count) == 8);
    CHECK(MPI_MAX_LIBRARY_VERSION_STRING <= 16384);
    Dl_info library;
    dladdr(dlsym(RTLD_DEFAULT, "PMPI_Finalize"), &library);
    printf("library %s\n", library.dli_fname);
    return MPI_Finalize();
}
