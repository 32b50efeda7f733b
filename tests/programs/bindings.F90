! The same calls through mpif.h, use mpi (-DMODULE) or use mpi_f08 (-DF08), on two ranks. It checks
! its results, and states what its profile must hold as expect.h does. -DMPI4 adds persistent
! collectives, and -DMPICH partitioned and large-count calls.
#ifdef F08
#define HANDLE(kind) type(kind)
#define VALUE_OF(handle) handle%MPI_VAL
#define IERROR
#else
#define HANDLE(kind) integer
#define VALUE_OF(handle) handle
#define IERROR , ierror
#endif

module checks
#if defined(F08)
  use mpi_f08
  implicit none
#elif defined(MODULE)
  use mpi
  implicit none
#else
  implicit none
  include 'mpif.h'
#endif
  integer :: rank, peer, ierror, expected
contains
  subroutine check(condition, what)
    logical :: condition
    character(*) :: what
    if (.not. condition) error stop what
  end subroutine

  subroutine called(name, bytes, receiver)
    character(*) :: name
    integer, optional :: bytes, receiver
    if (present(receiver)) write (expected, *) 'sent', receiver, bytes
    if (present(bytes)) then
      write (expected, *) 'call MPI_'//name, bytes
    else
      write (expected, *) 'call MPI_'//name, ' -'
    end if
  end subroutine

  subroutine point_to_point()
    integer :: out(12), in(12), i
    integer(MPI_ADDRESS_KIND) :: address(1)
    HANDLE(MPI_Request) :: requests(2)
    HANDLE(MPI_Datatype) :: absolute
    out = [(i + 100*rank, i=1, 12)]
    call MPI_Irecv(in, 12, MPI_INTEGER, peer, 0, MPI_COMM_WORLD, requests(1) IERROR)
    call MPI_Isend(out, 12, MPI_INTEGER, peer, 0, MPI_COMM_WORLD, requests(2) IERROR)
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE IERROR)
    call called('Irecv'); call called('Isend', 48, peer); call called('Waitall')
    call check(in(12) == 12 + 100*peer, 'whole array')

    in = 0
    call MPI_Sendrecv(out(1:12:3), 4, MPI_INTEGER, peer, 0, in(2:8:2), 4, MPI_INTEGER, peer, 0, &
                      MPI_COMM_WORLD, MPI_STATUS_IGNORE IERROR)
    call called('Sendrecv', 16, peer)
    call check(all(in(2:8:2) == [1, 4, 7, 10] + 100*peer) .and. all(in(1:9:2) == 0), 'sections')

    call MPI_Get_address(out, address(1) IERROR)
    call MPI_Type_create_hindexed(1, [3], address, MPI_INTEGER, absolute IERROR)
    call MPI_Type_commit(absolute IERROR)
    call MPI_Sendrecv(MPI_BOTTOM, 1, absolute, peer, 0, in, 3, MPI_INTEGER, peer, 0, &
                      MPI_COMM_WORLD, MPI_STATUS_IGNORE IERROR)
    call called('Type_create_hindexed'); call called('Type_commit'); call called('Sendrecv', 12, peer)
    call check(all(in(1:3) == [1, 2, 3] + 100*peer), 'MPI_BOTTOM')

    call MPI_Send(out, 1, MPI_INTEGER, MPI_PROC_NULL, 0, MPI_COMM_WORLD IERROR)
    call called('Send')
  end subroutine

  subroutine failures()
    integer :: out(1)
    call MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN IERROR)
    call MPI_Ssend(out, 1, MPI_INTEGER, 99, 0, MPI_COMM_WORLD, ierror)
    call check(ierror /= MPI_SUCCESS, 'error code')
    call MPI_Ssend(out, 1, MPI_INTEGER, 99, 0, MPI_COMM_WORLD IERROR)
    call MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL IERROR)
    call called('Ssend'); call called('Ssend')
    call called('Comm_set_errhandler'); call called('Comm_set_errhandler')
  end subroutine

  subroutine collectives()
    integer :: values(4), others(4)
    HANDLE(MPI_Datatype) :: types(2), nulls(2)
    values = rank + 1
    call MPI_Allreduce(MPI_IN_PLACE, values, 4, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD IERROR)
    call called('Allreduce', 16)
    call check(all(values == 3), 'reduction in place')

    values = rank
    call MPI_Alltoallv(values, [1, 1], [0, 1], MPI_INTEGER, others, [1, 1], [0, 1], MPI_INTEGER, &
                       MPI_COMM_WORLD IERROR)
    call MPI_Alltoallv(MPI_IN_PLACE, [7, 7], [0, 0], MPI_DATATYPE_NULL, values, [2, 2], [0, 2], &
                       MPI_INTEGER, MPI_COMM_WORLD IERROR)
    call called('Alltoallv', 8); call called('Alltoallv', 16)
    call check(all(values == [0, 0, 1, 1]), 'all-to-all in place')

    types = MPI_INTEGER
    nulls = MPI_DATATYPE_NULL
    call MPI_Alltoallw(values, [2, 2], [0, 8], types, others, [2, 2], [0, 8], types, MPI_COMM_WORLD IERROR)
    call MPI_Alltoallw(MPI_IN_PLACE, [7, 7], [0, 0], nulls, values, [1, 1], [0, 4], types, MPI_COMM_WORLD IERROR)
    call called('Alltoallw', 16); call called('Alltoallw', 8)
  end subroutine

  subroutine texts_and_logicals()
    use iso_c_binding, only: c_ptr, c_associated
    HANDLE(MPI_Info) :: info
    HANDLE(MPI_Comm) :: grid
    HANDLE(MPI_Win) :: window
    type(c_ptr) :: memory
    character(20) :: text
    logical :: found, periods(2)
    integer :: sizes(2), place(2)
    double precision :: started
    started = MPI_Wtime()
    call MPI_Info_create(info IERROR)
    call MPI_Info_set(info, 'key', 'a longer value' IERROR)
    call MPI_Info_get(info, 'key', 20, text, found IERROR)
    call called('Info_create'); call called('Info_set')
    call check(found .and. text == 'a longer value', 'texts')

    call MPI_Cart_create(MPI_COMM_WORLD, 2, [2, 1], [.true., .false.], .false., grid IERROR)
    call MPI_Cart_get(grid, 2, sizes, periods, place IERROR)
    call called('Cart_create')
    call check(periods(1) .and. .not. periods(2), 'logicals')

    call MPI_Win_allocate(64_MPI_ADDRESS_KIND, 1, MPI_INFO_NULL, MPI_COMM_WORLD, memory, window IERROR)
    call MPI_Win_free(window IERROR)
    call called('Win_allocate'); call called('Win_free')
    call check(c_associated(memory), 'C pointer')
    started = MPI_Wtime() - started
    call check(started > 0 .and. started < 90, 'clock')
  end subroutine

  subroutine on_delete(comm, key, attribute, state, code)
    HANDLE(MPI_Comm) :: comm
    integer :: key, code
    integer(MPI_ADDRESS_KIND) :: attribute, state
    call MPI_Barrier(MPI_COMM_WORLD, code)
    call called('Barrier')
    call barrier_in_c()
  end subroutine

  subroutine barrier_in_c()
    interface
      subroutine c_barrier() bind(C)
      end subroutine
    end interface
    call c_barrier()
    call called('Barrier')
  end subroutine

  ! Each language uses a communicator or request that the other has made.
  subroutine shared_with_c()
    interface
      subroutine c_start_and_plan(comm, started, planned) bind(C)
        integer :: comm, started, planned
      end subroutine
    end interface
    HANDLE(MPI_Comm) :: reversed
    HANDLE(MPI_Request) :: requests(2)
    integer :: out(5), in(5), key
    call MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, reversed IERROR)
    call MPI_Send_init(out, 5, MPI_INTEGER, rank, 0, reversed, requests(1) IERROR)
    call c_start_and_plan(VALUE_OF(reversed), VALUE_OF(requests(1)), VALUE_OF(requests(2)))
    call called('Comm_split'); call called('Send_init'); call called('Send_init'); call called('Start', 20, peer)
    call receive()
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE IERROR)
    call MPI_Startall(2, requests IERROR)
    call called('Startall', 28)
    write (expected, *) 'sent', peer, 20
    write (expected, *) 'sent', peer, 8
    call receive(); call receive()
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE IERROR)
    call MPI_Request_free(requests(1) IERROR); call MPI_Request_free(requests(2) IERROR)
    call called('Waitall'); call called('Waitall'); call called('Request_free'); call called('Request_free')

    call MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_delete, key, 0_MPI_ADDRESS_KIND IERROR)
    call MPI_Comm_set_attr(reversed, key, 0_MPI_ADDRESS_KIND IERROR)
    call MPI_Comm_free(reversed IERROR)
    call called('Comm_create_keyval'); call called('Comm_set_attr'); call called('Comm_free')
  contains
    subroutine receive()
      call MPI_Recv(in, 20, MPI_BYTE, rank, 0, reversed, MPI_STATUS_IGNORE IERROR)
      call called('Recv')
    end subroutine
  end subroutine

#ifdef MPI4
  subroutine mpi_4()
    integer :: values(6), others(6)
    integer(MPI_COUNT_KIND) :: partition = 3
    HANDLE(MPI_Request) :: request
    values = rank
    call MPI_Bcast_init(values, 6, MPI_INTEGER, 1, MPI_COMM_WORLD, MPI_INFO_NULL, request IERROR)
    call MPI_Start(request IERROR)
    call MPI_Wait(request, MPI_STATUS_IGNORE IERROR)
    call MPI_Request_free(request IERROR)
    call called('Bcast_init'); call called('Start', 24); call called('Wait'); call called('Request_free')
#ifdef MPICH
    if (rank == 0) then
      call MPI_Psend_init(values, 2, partition, MPI_INTEGER, 1, 0, MPI_COMM_WORLD, MPI_INFO_NULL, request IERROR)
      call MPI_Start(request IERROR)
      call MPI_Pready_range(0, 1, request IERROR)
      call called('Psend_init'); call called('Start', 24, 1); call called('Pready_range')
    else
      call MPI_Precv_init(others, 2, partition, MPI_INTEGER, 0, 0, MPI_COMM_WORLD, MPI_INFO_NULL, request IERROR)
      call MPI_Start(request IERROR)
      call called('Precv_init'); call called('Start')
    end if
    call MPI_Wait(request, MPI_STATUS_IGNORE IERROR)
    call MPI_Request_free(request IERROR)
    call called('Wait'); call called('Request_free')
#endif
#if defined(F08) && defined(MPICH)
    call MPI_Sendrecv(values, 6_MPI_COUNT_KIND, MPI_INTEGER, peer, 0, others, 6_MPI_COUNT_KIND, &
                      MPI_INTEGER, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
    call called('Sendrecv_c', 24, peer)
    call check(all(others == 1), 'large counts')
#endif
  end subroutine
#endif
end module

program bindings
  use checks
  character(20) :: name
#ifdef F08
  call MPI_Init()
#else
  call MPI_Init(ierror)
#endif
  call MPI_Comm_rank(MPI_COMM_WORLD, rank IERROR)
  peer = 1 - rank
  write (name, '(a, i0)') 'expected.', rank
  open (newunit=expected, file=name, status='replace')
  call MPI_Pcontrol(0)
  call MPI_Barrier(MPI_COMM_WORLD IERROR)
  call MPI_Pcontrol(1)
  call point_to_point()
  call failures()
  call collectives()
  call texts_and_logicals()
  call shared_with_c()
#ifdef MPI4
  call mpi_4()
#endif
  close (expected)
  call MPI_Finalize(ierror)
end program
