lib_LTLIBRARIES = libparts.la
libparts_la_SOURCES = c_part.c cxx_part.cpp
bin_PROGRAMS = app
app_SOURCES = main.c fortran_part.f90
app_LDADD = libparts.la
