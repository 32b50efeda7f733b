/* Functions that use a given processor time, nearly all of it on their own one line. */
#include <time.h>

static inline double processor_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec + 1e-9 * now.tv_nsec;
}

#define BURNER(name) \
    __attribute__((noipa)) void name(double seconds) { \
        for (double end = processor_seconds() + seconds; processor_seconds() < end;) \
            for (volatile int steps = 5e6 * seconds; steps > 0; steps--) {} \
    }
