/* Computes before a purge, under nested timers, inside the runtime, and with measuring off. */
#include <TAU.h>

#include "burn.h"

BURNER(purged)
BURNER(in_outer)
BURNER(in_inner)
BURNER(disabled)

int main(void) {
    purged(0.1);
    TAU_DB_PURGE();
    TAU_START("outer");
    TAU_START("inner");
    in_inner(0.2);
    TAU_STOP("inner");
    in_outer(0.2);
    TAU_DISABLE_INSTRUMENTATION();
    disabled(0.1);
    TAU_ENABLE_INSTRUMENTATION();
    TAU_STOP("outer");

    TAU_START("busy");
    for (double end = processor_seconds() + 0.3; processor_seconds() < end;)
        for (int call = 0; call < 10000; call++) {
            TAU_START("empty");
            TAU_STOP("empty");
        }
    TAU_STOP("busy");
}
