AC_INIT([parts], [1])
AM_INIT_AUTOMAKE([foreign])
AC_PROG_CC
AC_PROG_CXX
AC_PROG_FC
LT_INIT([disable-static])
AC_CHECK_FUNC([MPI_Init], [], [AC_MSG_ERROR([MPI is missing])])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
