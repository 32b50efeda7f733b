/* Calls timers in the groups TAU_IO and "Mesh" under each kind of switch. */
#include <TAU.h>

#include "job.h"

static void switch_around(void (*in_groups)(void)) {
    in_groups();
    TAU_DISABLE_GROUP(TAU_IO);
    in_groups();
    TAU_DISABLE_GROUP_NAME("Mesh");
    in_groups();
    TAU_ENABLE_GROUP_NAME("Mesh");
    in_groups();
    TAU_DISABLE_ALL_GROUPS();
    in_groups();
    TAU_ENABLE_ALL_GROUPS();
    TAU_DISABLE_INSTRUMENTATION();
    in_groups();
    TAU_ENABLE_INSTRUMENTATION();
    in_groups();
#ifdef WITH_MPI
    MPI_Pcontrol(0);
    in_groups();
    BARRIER();
    MPI_Pcontrol(1);
#endif
}
