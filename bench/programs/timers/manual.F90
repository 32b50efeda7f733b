! A Fortran timer by handle, or with -DBY_NAME by name.
subroutine subject(repetitions) bind(c)
  use iso_c_binding
  integer(c_int), value :: repetitions
  integer, save :: timer(2) = 0
  integer :: repetition
  call TAU_PROFILE_TIMER(timer, 'exchange halo cells')
  do repetition = 1, repetitions
#ifdef BY_NAME
    call TAU_START('exchange halo cells')
    call TAU_STOP('exchange halo cells')
#else
    call TAU_PROFILE_START(timer)
    call TAU_PROFILE_STOP(timer)
#endif
  end do
end subroutine
