/* The macros in the common part of C89 and C++98, with and without their own semicolons. */
#include <Profile/Profiler.h>

TAU_GLOBAL_TIMER_EXTERNAL(timer)
TAU_GLOBAL_TIMER(timer, "timer", "", TAU_USER)
TAU_GLOBAL_PHASE_EXTERNAL(phase);
/* cppcheck-suppress unknownMacro */
TAU_GLOBAL_PHASE(phase, "phase", "", TAU_USER1 | TAU_IO)

static void scopes(void) {
    TAU_TYPE_STRING(type, CT(1.0) + " ()")
    TAU_PROFILE("scope", type, TAU_DEFAULT)
    TAU_PROFILE_SET_GROUP_NAME("Mine")
    { TAU_DYNAMIC_PHASE("numbered", "", TAU_USER) }
}

static void handles(int is_wanted) {
    TAU_PROFILE_DECLARE_TIMER(own)
    TAU_PROFILE_DECLARE_TIMER(declared)
    TAU_MAPPING_OBJECT(mapped)
    TAU_PROFILE_TIMER(timer, "timer", "", TAU_MESSAGE);
    TAU_PROFILE_CREATE_TIMER(declared, "declared", "", TAU_GROUP_3);
    TAU_PROFILER_CREATE(own, "own", "", TAU_USER);
    TAU_MAPPING_CREATE("mapped", "", 42, "Group", 0);
    TAU_MAPPING_LINK(mapped, 42);
    { TAU_MAPPING_PROFILE(mapped); }
    TAU_MAPPING(scopes(), TAU_USER2);
    if (is_wanted) TAU_PROFILE_START(timer);
    if (is_wanted) TAU_PROFILE_STOP(timer)
    TAU_PROFILER_START(own)
    TAU_PROFILER_STOP(own)
    if (is_wanted)
        TAU_START("name");
    else
        TAU_STATIC_PHASE_START("name");
    TAU_STOP("name");
    {
        TAU_PHASE_CREATE_DYNAMIC(own, "phase", "", TAU_USER);
        TAU_PHASE_START(own);
        TAU_PHASE_STOP(own);
    }
    {
        TAU_PROFILE_TIMER_DYNAMIC(computed, "computed", "", TAU_USER)
        TAU_PROFILE_START(computed)
        TAU_PROFILE_STOP(computed)
    }
}

int main(int argc, char **argv) {
    TAU_REGISTER_CONTEXT_EVENT(event, "event")
    TAU_PROFILE_INIT(argc, argv)
    TAU_PROFILE_SET_CONTEXT(0)
    TAU_REGISTER_THREAD()
    TAU_DISABLE_CONTEXT_EVENT(event)
    TAU_CONTEXT_EVENT(event, 1)
    TAU_EVENT_DISABLE_MIN(event)
    TAU_METADATA_ITERATION("name", 1, "value")
    TAU_GLOBAL_PHASE_START(phase)
    handles(argc);
    TAU_GLOBAL_PHASE_STOP(phase)
    TAU_ENABLE_GROUP_NAME("Mine");
    TAU_TRACK_MEMORY();
    TAU_SET_INTERRUPT_INTERVAL(1);
    TAU_PROFILE_STMT(TAU_DB_DUMP())
    return TAU_PROFILE_GET_NODE() > 0;
}
