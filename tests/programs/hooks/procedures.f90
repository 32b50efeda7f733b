! Module, external and internal procedures.
module physics
  implicit none
  real(8) :: total = 0
  interface
    subroutine report(value) bind(c)
      real(8), intent(in) :: value
    end subroutine
  end interface
contains
  subroutine advance(steps)
    integer, intent(in) :: steps
    integer :: step
    do step = 1, steps
      call accumulate()
    end do
    call report(total)
  contains
    subroutine accumulate()
      total = total + sin(real(step, 8)) / steps
    end subroutine
  end subroutine
end module

subroutine report(value) bind(c)
  real(8), intent(in) :: value
  print '(z16)', value
end subroutine

program simulate
  use physics
  call advance(10 + command_argument_count())
  call advance(20 + command_argument_count())
end program
