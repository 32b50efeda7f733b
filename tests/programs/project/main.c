/* A program in three languages, for the tests of compilers and build systems. */
#include <stdio.h>
#ifndef SERIAL
#include <mpi.h>
#endif

double c_part(double), cxx_part(double), fortran_part(double);

int main(int argc, char **argv) {
    double value = fortran_part(cxx_part(c_part(0.1 * argc)));
#ifndef SERIAL
    MPI_Init(&argc, &argv);
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    MPI_Finalize();
#endif
    printf("value %a\n", value);
    return argv[0] == NULL;
}
