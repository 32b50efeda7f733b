function fortran_step(x) bind(c)
  use iso_c_binding, only: c_double
  real(c_double), value :: x
  real(c_double) :: fortran_step
  real(c_double), volatile :: kept
  kept = x / 7
  fortran_step = kept + 1
end function

function fortran_part(x) bind(c)
  use iso_c_binding, only: c_double, c_funloc, c_f_procpointer, c_funptr
  real(c_double), value :: x
  real(c_double) :: fortran_part
  interface
    function fortran_step(x) bind(c)
      import c_double
      real(c_double), value :: x
      real(c_double) :: fortran_step
    end function
  end interface
  ! gfortran 12 has no attribute against inlining.
  type(c_funptr), volatile :: address
  procedure(fortran_step), pointer :: step
  address = c_funloc(fortran_step)
  call c_f_procpointer(address, step)
  fortran_part = step(step(step(x)))
end function
