/* A function is throttled during the warm-up, and a timer that main starts is never stopped. */
#include <TAU.h>

#include "common.h"

KEPT void tiny(void) { sink++; }

int main(void) {
    for (int call = 0; call < 300000; call++) tiny();
    TAU_DB_PURGE();
    for (int call = 0; call < 5; call++) tiny();
    TAU_START("forgotten");
    usleep(50000);
    return 0;
}
