/* For a preloaded library that stands between a profiled program and its MPI. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>

/* The MPI's own function. */
#define NEXT(name)                                          \
    ({                                                      \
        static __typeof__(&PMPI_##name) next;               \
        if (!next) next = dlsym(RTLD_NEXT, "PMPI_" #name);  \
        next;                                               \
    })

#define ALSO_PMPI(name) __typeof__(PMPI_##name) PMPI_##name __attribute__((alias("MPI_" #name)))
