! Each kind of Fortran procedure.
module physics
  implicit none
  integer, volatile :: sink
contains
  subroutine md_forces()
    call inner()
    call inner()
  contains
    subroutine inner()
      sink = sink + 1
    end subroutine
  end subroutine
end module

subroutine task()
  use physics
  implicit none
  integer :: i
  !$omp parallel do
  do i = 1, 4
    sink = i
  end do
  call inner()
contains
  subroutine inner()
    sink = sink + 2
  end subroutine
end subroutine

subroutine sp_travel()
  use physics
  sink = 3
end subroutine

program nwchem
  use physics
  call md_forces()
  call task()
  call sp_travel()
end program
