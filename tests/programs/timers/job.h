/* The start and end of a program that is built both with MPI and without. */
#ifdef WITH_MPI
#define OMPI_SKIP_MPICXX
#include <mpi.h>
#define BEGIN() MPI_Init(NULL, NULL)
#define BARRIER() MPI_Barrier(MPI_COMM_WORLD)
#define END() MPI_Finalize()
#else
#define BEGIN()
#define BARRIER()
#define END()
#endif
