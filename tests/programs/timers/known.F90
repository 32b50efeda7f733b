! The same calls as in known.c.
program known
#ifdef WITH_MPI
  use mpi
#endif
  implicit none
  ! The handles are 4 bytes off an 8-byte boundary, and one holds rubbish.
  integer(8) :: aligned(5) = 0
  integer :: words(10), i
  equivalence (aligned, words)
  integer :: numbered(2) = 0, global(2) = [123456, 654321]
  integer(8) :: before, after, rate
  character(len=100) :: padded = 'step'
#ifdef WITH_MPI
  integer :: error
  call MPI_Init(error)
#endif
  call TAU_PROFILE_INIT()
  call TAU_PROFILE_SET_NODE(7)
  call TAU_METADATA('mesh size  ', '64 x 64  ')
  call TAU_REGISTER_EVENT(words(2:3), 'size')
  call TAU_REGISTER_CONTEXT_EVENT(words(4:5), 'residual' // char(0))
  call TAU_START('warm-up')
  call TAU_EVENT(words(2:3), 1000d0)
  call TAU_STOP('warm-up')
  call TAU_DB_PURGE()

  call TAU_PHASE_CREATE_STATIC(words(6:7), ' solve')
  call TAU_PHASE_START(words(6:7))
  do i = 1, 3
    call TAU_START(padded)
#ifdef WITH_MPI
    call MPI_Barrier(MPI_COMM_WORLD, error)
#endif
    call TAU_EVENT(words(2:3), dble(i))
    call TAU_CONTEXT_EVENT(words(4:5), 0.5d0 * i)
    call TAU_STOP('step')
  end do
  call TAU_PHASE_STOP(words(6:7))
  call TAU_CONTEXT_EVENT(words(4:5), 8d0)
  call TAU_DB_DUMP_PREFIX('early')

  call system_clock(before, rate)
  call recurse(4)
  call system_clock(after)
  print '(a, f0.3)', 'recursion ', (after - before) * 1d6 / rate

  do i = 1, 2
    call TAU_DYNAMIC_TIMER_START(i, 'dynamic')
    call TAU_DYNAMIC_TIMER_STOP(i, 'dynamic')
    call TAU_PROFILE_DYNAMIC_ITER(i, numbered, 'numbered')
    call TAU_PROFILE_START(numbered)
    call TAU_PROFILE_STOP(numbered)
  end do
  call TAU_PROFILE_START(words(8:9))
  call TAU_PROFILE_STOP(global)
  call TAU_PROFILE_TIMER(global, 'glo&   bal')
  call TAU_PROFILE_START(global)
  call TAU_PROFILE_PARAM_1L('n', 5)
  call TAU_PROFILE_STOP(global)

  call in_groups()
  call TAU_DISABLE_GROUP(16)
  call in_groups()
  call TAU_DISABLE_GROUP_NAME('Mesh ')
  call in_groups()
  call TAU_ENABLE_GROUP_NAME('Mesh')
  call in_groups()
  call TAU_DISABLE_ALL_GROUPS()
  call in_groups()
  call TAU_ENABLE_ALL_GROUPS()
  call TAU_DISABLE_INSTRUMENTATION()
  call in_groups()
  call TAU_ENABLE_INSTRUMENTATION()
  call in_groups()
  call TAU_TRACK_MEMORY_HERE()
  call TAU_TRACK_MEMORY_HERE()
#ifdef WITH_MPI
  call MPI_Pcontrol(0)
  call in_groups()
  call MPI_Barrier(MPI_COMM_WORLD, error)
  call MPI_Pcontrol(1)
  call MPI_Finalize(error)
#endif

contains

  recursive subroutine recurse(depth)
    integer, intent(in) :: depth
    integer, save :: timer(2) = 0
    interface
      subroutine usleep(microseconds) bind(c)
        use iso_c_binding
        integer(c_int), value :: microseconds
      end subroutine
    end interface
    call TAU_PROFILE_TIMER(timer, 'recurse void (int)')
    call TAU_PROFILE_START(timer)
    call usleep(10000)
    if (depth > 1) call recurse(depth - 1)
    call TAU_PROFILE_STOP(timer)
  end subroutine

  subroutine in_groups()
    integer, save :: io(2) = 0, mesh(2) = 0
    call TAU_PROFILE_TIMER_GROUP(io, 'io', 16)
    call TAU_PROFILE_TIMER(mesh, 'Mesh>mesh')
    call TAU_PROFILE_START(io)
    call TAU_PROFILE_STOP(io)
    call TAU_PROFILE_START(mesh)
    call TAU_PROFILE_STOP(mesh)
  end subroutine
end program
