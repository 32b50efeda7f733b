/* Programs whose MPI a preloaded library cannot see, or that have none. */
#include <dlfcn.h>
#include <stdio.h>

#if defined(LINKED_IN)
int PMPI_Init(void) { return 0; }
int main(void) { return PMPI_Init(); }
#elif defined(WEAK)
extern int MPI_Init(int *, char ***) __attribute__((weak));
int main(void) { return MPI_Init ? MPI_Init(NULL, NULL) : puts("serial") < 0; }
#else
int main(int argc, char **argv) {
    void *mpi = dlopen(argv[argc - 1], RTLD_NOW | RTLD_GLOBAL);
    if (!mpi) return puts(dlerror()), 1;
    return ((int (*)(int *, char ***))dlsym(mpi, "MPI_Init"))(NULL, NULL) || ((int (*)(void))dlsym(mpi, "MPI_Finalize"))();
}
#endif
