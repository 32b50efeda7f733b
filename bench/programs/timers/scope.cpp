// A C++ scope timer.
#include <TAU.h>

extern "C" void subject(int repetitions) {
    while (repetitions--) {
        TAU_PROFILE("exchange halo cells", "", TAU_USER);
    }
}
