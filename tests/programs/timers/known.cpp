// The same calls as in known.c, by scope and with strings.
#include <TAU.h>

#include <chrono>

#include "switches.h"

static struct Grid {
} grid;

static void recurse(int depth) {
    TAU_TYPE_STRING(type, string("void ") + "(int)");
    TAU_PROFILE("recurse", type, TAU_DEFAULT);
    usleep(10000);
    if (depth == 1) throw depth;
    recurse(depth - 1);
}

static void in_groups() {
    { TAU_PROFILE("io", "", TAU_IO); }
    { TAU_PROFILE("mesh", "", TAU_GET_PROFILE_GROUP("Mesh")) }
}

int main(int argc, char **argv) {
    TAU_PROFILE_INIT(argc, argv);
    BEGIN();
    TAU_PROFILE_SET_NODE(7);
    TAU_METADATA(string("mesh size"), "64 x 64");
    TAU_REGISTER_EVENT(size, string("size"));
    TAU_REGISTER_CONTEXT_EVENT(residual, "residual");
    {
        TAU_PROFILE("warm-up", "", TAU_USER);
        TAU_EVENT(size, 1000);
    }
    TAU_DB_PURGE();
    {
        TAU_PHASE("solve", " ", TAU_USER);
        for (int step = 1; step <= 3; step++) {
            TAU_START(string("step"));
            BARRIER();
            TAU_TRIGGER_EVENT("size", step);
            TAU_CONTEXT_EVENT(residual, 0.5 * step);
            TAU_STOP("step");
        }
    }
    TAU_CONTEXT_EVENT(residual, 8);
    TAU_DB_DUMP_PREFIX("early");

    const auto before = chrono::steady_clock::now();
    try {
        recurse(4);
    } catch (int) {
        const chrono::duration<double, micro> time = chrono::steady_clock::now() - before;
        printf("recursion %f\n", time.count());
    }

    for (int i = 0; i < 2; i++) {
        TAU_DYNAMIC_PHASE_START("dynamic");
        TAU_DYNAMIC_PHASE_STOP("dynamic");
        TAU_DYNAMIC_PROFILE("numbered", CT(grid), TAU_USER);
    }
    {
        TAU_PROFILE("global", "", TAU_USER);
        TAU_PROFILE_PARAM1L(5, "n");
    }

    switch_around(in_groups);
    TAU_TRACK_MEMORY_HERE();
    TAU_TRACK_MEMORY_HERE();
    END();
}
