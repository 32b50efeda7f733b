# rankprof::rankprof     times MPI calls and the timers of TAU.h in the targets that link it
# rankprof_<LANG>_COMPILER   the compilers that time functions too
# rankprof_add_check()   adds a gate for timings to CTest

get_filename_component(rankprof_PREFIX "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
set(rankprof_C_COMPILER "${rankprof_PREFIX}/bin/rankprof-cc")
set(rankprof_CXX_COMPILER "${rankprof_PREFIX}/bin/rankprof-cxx")
set(rankprof_Fortran_COMPILER "${rankprof_PREFIX}/bin/rankprof-fc")

if(NOT TARGET rankprof::rankprof)
  add_library(rankprof::rankprof INTERFACE IMPORTED)
  target_include_directories(rankprof::rankprof INTERFACE "${rankprof_PREFIX}/include")
  target_compile_definitions(rankprof::rankprof INTERFACE PROFILING_ON)
  # As options they precede all libraries, so the runtime is ahead of the MPI in any order of linking.
  target_link_options(rankprof::rankprof INTERFACE @LINK_FLAGS@)
endif()

include("${CMAKE_CURRENT_LIST_DIR}/rankprofCheck.cmake")
