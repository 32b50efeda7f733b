! A library that Python loads, with the MPI's Fortran library, after MPI_Init.
subroutine late_sum(comm, total) bind(C)
  use mpi
  implicit none
  integer :: comm, total, ierror
  call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_INTEGER, MPI_SUM, comm, ierror)
end subroutine
