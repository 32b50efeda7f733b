! The same calls as in bytes.c.
program bytes
  implicit none
  integer :: step
  call TAU_START('set up')
  call TAU_STOP('set up')
  call RANKPROF_BEGIN_WARM_UP()
  call copy()
  call RANKPROF_END_WARM_UP()
  do step = 1, 3
    call copy()
  end do

contains

  subroutine copy()
    ! The second would show if 8 bytes of the first were read.
    integer :: sizes(2) = [24, -8]
    call TAU_START('copy')
    call RANKPROF_ADD_BYTES(sizes(1))
    call RANKPROF_ADD_BYTES_8(5000000000_8)
    call RANKPROF_ADD_BYTES(sizes(2))
    call TAU_STOP('copy')
  end subroutine
end program
