/* Timers that are started and stopped in functions of their own, and one that is forgotten. */
#include <TAU.h>

#include "common.h"

KEPT void begin(const char *name) { TAU_START(name); sink++; }
KEPT void end(const char *name) { TAU_STOP(name); sink++; }
KEPT void work(void) { usleep(10000), sink++; }

KEPT void timed_well(void) {
    for (int round = 0; round < 3; round++) begin("region"), work(), end("region");
    sink++;
}

int main(void) {
    timed_well();
    for (int round = 0; round < 1000; round++) begin("forgotten");
    end("forgotten");
    work();
    return 0;
}
