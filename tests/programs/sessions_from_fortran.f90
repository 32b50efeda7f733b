! Never calls MPI_Init. Each of two ranks sends 12 bytes to the other.
program sessions
  use mpi_f08
  implicit none
  type(MPI_Session) :: session
  type(MPI_Group) :: world
  type(MPI_Comm) :: comm
  integer :: rank, values(3) = 0
  call MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, session)
  call MPI_Group_from_session_pset(session, "mpi://WORLD", world)
  call MPI_Comm_create_from_group(world, "all", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, comm)
  call MPI_Comm_rank(comm, rank)
  call MPI_Sendrecv_replace(values, 3, MPI_INTEGER, 1 - rank, 0, 1 - rank, 0, comm, MPI_STATUS_IGNORE)
  call MPI_Comm_free(comm)
  call MPI_Group_free(world)
  call MPI_Session_finalize(session)
end program
