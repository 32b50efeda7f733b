/* A timer by handle, or with -DBY_NAME by name, in each profiler's own interface. */
#if defined(CALIPER)
#include <caliper/cali.h>
#define DECLARE
#define START cali_begin_region(NAME)
#define STOP cali_end_region(NAME)
#elif defined(SCOREP_USER_ENABLE) && defined(BY_NAME)
#include <scorep/SCOREP_User.h>
#define DECLARE
#define START SCOREP_USER_REGION_BY_NAME_BEGIN(NAME, SCOREP_USER_REGION_TYPE_COMMON)
#define STOP SCOREP_USER_REGION_BY_NAME_END(NAME)
#elif defined(SCOREP_USER_ENABLE)
#include <scorep/SCOREP_User.h>
#define DECLARE SCOREP_USER_REGION_DEFINE(timer)
#define START SCOREP_USER_REGION_BEGIN(timer, NAME, SCOREP_USER_REGION_TYPE_COMMON)
#define STOP SCOREP_USER_REGION_END(timer)
#elif defined(BY_NAME)
#include <TAU.h>
#define DECLARE
#define START TAU_START(NAME)
#define STOP TAU_STOP(NAME)
#else
#include <TAU.h>
#define DECLARE TAU_PROFILE_TIMER(timer, NAME, "", TAU_USER)
#define START TAU_PROFILE_START(timer)
#define STOP TAU_PROFILE_STOP(timer)
#endif

#define NAME "exchange halo cells"

void subject(int repetitions) {
    DECLARE;
    while (repetitions--) {
        START;
        STOP;
    }
}
