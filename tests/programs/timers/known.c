/* The same calls as in known.cpp and known.F90. */
#include <TAU.h>
#include <time.h>
#include <unistd.h>

#include "switches.h"

// cppcheck-suppress unknownMacro
TAU_GLOBAL_TIMER(shared, "global", "", TAU_USER)

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e6 + time.tv_nsec / 1e3;
}

static void recurse(int depth) {
    TAU_PROFILE_TIMER(timer, "recurse", "void (int)", TAU_DEFAULT);
    TAU_PROFILE_START(timer);
    usleep(10000);
    if (depth > 1) recurse(depth - 1);
    TAU_PROFILE_STOP(timer);
}

static void in_groups(void) {
    TAU_PROFILE_TIMER(io, "io", "", TAU_IO)
    TAU_PROFILE_TIMER(mesh, "mesh", "", TAU_GET_PROFILE_GROUP("Mesh"))
    TAU_PROFILE_START(io)
    TAU_PROFILE_STOP(io)
    TAU_PROFILE_START(mesh)
    TAU_PROFILE_STOP(mesh)
}

int main(int argc, char **argv) {
    TAU_INIT(&argc, &argv);
    BEGIN();
    TAU_PROFILE_SET_NODE(7);
    TAU_METADATA("mesh size", "64 x 64");
    TAU_REGISTER_EVENT(size, "size");
    TAU_REGISTER_CONTEXT_EVENT(residual, "residual");
    TAU_START("warm-up");
    TAU_EVENT(size, 1000);
    TAU_STOP("warm-up");
    TAU_DB_PURGE();

    TAU_PHASE_CREATE_STATIC(solve, "solve", "", TAU_USER);
    TAU_PHASE_START(solve);
    for (int step = 1; step <= 3; step++) {
        TAU_START("step");
        BARRIER();
        TAU_EVENT(size, step);
        TAU_CONTEXT_EVENT(residual, 0.5 * step);
        TAU_STOP("step");
    }
    TAU_PHASE_STOP(solve);
    TAU_TRIGGER_CONTEXT_EVENT("residual", 8);
    TAU_DB_DUMP_PREFIX("early");

    double before = now();
    recurse(4);
    printf("recursion %f\n", now() - before);

    for (int i = 0; i < 2; i++) {
        TAU_DYNAMIC_TIMER_START("dynamic");
        TAU_DYNAMIC_TIMER_STOP("dynamic");
        TAU_PROFILE_CREATE_DYNAMIC_AUTO(numbered, "numbered", "", TAU_USER);
        TAU_PROFILE_START(numbered);
        TAU_PROFILE_STOP(numbered);
    }
    TAU_GLOBAL_TIMER_START(shared);
    TAU_PROFILE_PARAM1L(5, "n");
    TAU_GLOBAL_TIMER_STOP();

    switch_around(in_groups);
    TAU_TRACK_MEMORY_HERE();
    TAU_TRACK_MEMORY_HERE();
    END();
    return 0;
}
