! The twin of mpi_calls.c, through use mpi or, with -DF08, use mpi_f08. Link it with measure_for_fortran.c.
! Usage: mpi_calls world|split
#ifdef F08
#define HANDLE(kind) type(kind)
#else
#define HANDLE(kind) integer
#endif

program mpi_calls
  use iso_c_binding, only: c_double, c_int
#ifdef F08
  use mpi_f08
#else
  use mpi
#endif
  implicit none
  interface
    subroutine start_tools() bind(C)
    end subroutine
    real(c_double) function now() bind(C)
      import
    end function
    real(c_double) function floor_now() bind(C)
      import
    end function
    subroutine print_result(added, floors, count) bind(C)
      import
      real(c_double) :: added(*), floors(*)
      integer(c_int), value :: count
    end subroutine
  end interface
  integer, parameter :: rounds = 101, steps = 2000, calls_per_step = 4
  HANDLE(MPI_Comm) :: comm
  HANDLE(MPI_Request) :: request
  real(c_double) :: added(rounds), floors(rounds), out = 1, in, total, start, middle
  integer :: rank, ranks, peer, round, step, ierror
  character(5) :: mode

  call start_tools()
  call MPI_Init(ierror)
  comm = MPI_COMM_WORLD
  call MPI_Comm_rank(comm, rank, ierror)
  call get_command_argument(1, mode)
  if (mode == 'split') call MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, comm, ierror)
  call MPI_Comm_rank(comm, rank, ierror)
  call MPI_Comm_size(comm, ranks, ierror)
  peer = ranks - 1 - rank

  do round = 1, rounds
    floors(round) = floor_now()
    call PMPI_Barrier(comm, ierror)
    start = now()
    do step = 1, steps
      call MPI_Irecv(in, 1, MPI_DOUBLE_PRECISION, peer, 0, comm, request, ierror)
      call MPI_Send(out, 1, MPI_DOUBLE_PRECISION, peer, 0, comm, ierror)
      call MPI_Wait(request, MPI_STATUS_IGNORE, ierror)
      call MPI_Allreduce(in, total, 1, MPI_DOUBLE_PRECISION, MPI_SUM, comm, ierror)
    end do
    middle = now()
    do step = 1, steps
      call PMPI_Irecv(in, 1, MPI_DOUBLE_PRECISION, peer, 0, comm, request, ierror)
      call PMPI_Send(out, 1, MPI_DOUBLE_PRECISION, peer, 0, comm, ierror)
      call PMPI_Wait(request, MPI_STATUS_IGNORE, ierror)
      call PMPI_Allreduce(in, total, 1, MPI_DOUBLE_PRECISION, MPI_SUM, comm, ierror)
    end do
    added(round) = ((middle - start) - (now() - middle))/(steps*calls_per_step)
  end do
  if (rank == 0) call print_result(added, floors, rounds)
  call MPI_Finalize(ierror)
end program
