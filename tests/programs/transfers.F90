! Receives and the like through `use mpi` or, with -DF08, `use mpi_f08`, stated as in transfers.c.
#ifdef F08
#define HANDLE(kind) type(kind)
#else
#define HANDLE(kind) integer
#endif
program transfers
#ifdef F08
  use mpi_f08
  type(MPI_Status) :: statuses(3)
#else
  use mpi
  integer :: statuses(MPI_STATUS_SIZE, 3)
#endif
  HANDLE(MPI_Request) :: requests(3)
  HANDLE(MPI_Win) :: window
  HANDLE(MPI_File) :: file
  integer :: rank, peer, e, expected, way, i, count, indices(3), out(99), in(99, 3)
  character(20) :: name
  call MPI_Init(e)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, e)
  peer = 1 - rank
  write (name, '(a, i0)') 'expected.', rank
  open (newunit=expected, file=name, status='replace')
  call MPI_Sendrecv(out, 2, MPI_INTEGER, peer, 0, in, 99, MPI_INTEGER, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, e)
  write (expected, *) 'moved received', 8
  do way = 1, 4
    call MPI_Irecv(in(1, 1), 99, MPI_INTEGER, peer, 1, MPI_COMM_WORLD, requests(1), e)
    call MPI_Isend(out, way, MPI_INTEGER, peer, 1, MPI_COMM_WORLD, requests(2), e)
    call MPI_Irecv(in(1, 3), 99, MPI_INTEGER, peer, 3, MPI_COMM_WORLD, requests(3), e)
    call MPI_Send(out, 10*way, MPI_INTEGER, peer, 3, MPI_COMM_WORLD, e)
    write (expected, *) 'moved received', 4*way
    write (expected, *) 'moved received', 40*way
    do i = 1, 3
      if (way == 1) call MPI_Waitall(3, requests, statuses, e)
      if (way == 2) call MPI_Waitall(3, requests, MPI_STATUSES_IGNORE, e)
      if (way == 3) call MPI_Waitany(3, requests, count, MPI_STATUS_IGNORE, e)
      if (way == 4) call MPI_Waitsome(3, requests, count, indices, MPI_STATUSES_IGNORE, e)
    end do
  end do

  call MPI_File_open(MPI_COMM_SELF, 'data.'//name, MPI_MODE_CREATE + MPI_MODE_RDWR, MPI_INFO_NULL, file, e)
  call MPI_File_write(file, out, 5, MPI_INTEGER, MPI_STATUS_IGNORE, e)
  call MPI_File_close(file, e)
  write (expected, *) 'moved written', 20

  call MPI_Win_create(in, 396_MPI_ADDRESS_KIND, 4, MPI_INFO_NULL, MPI_COMM_WORLD, window, e)
  call MPI_Win_fence(0, window, e)
  call MPI_Get(out, 6, MPI_INTEGER, 1, 0_MPI_ADDRESS_KIND, 6, MPI_INTEGER, window, e)
  call MPI_Win_fence(0, window, e)
  call MPI_Win_free(window, e)
  write (expected, *) 'moved got1', 24

  call MPI_Allreduce(rank, count, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, e) ! the caller
  close (expected)
  call MPI_Finalize(e)
end program
