/* Bytes in and after a warm-up. */
#include <TAU.h>

static void copy(void) {
    int overflowed = -8;
    TAU_START("copy");
    RANKPROF_ADD_BYTES(24);
    RANKPROF_ADD_BYTES(5000000000);
    RANKPROF_ADD_BYTES(overflowed);
    TAU_STOP("copy");
}

int main(void) {
    TAU_START("set up");
    TAU_STOP("set up");
    RANKPROF_BEGIN_WARM_UP();
    copy();
    RANKPROF_END_WARM_UP();
    for (int step = 0; step < 3; step++) copy();
    return 0;
}
