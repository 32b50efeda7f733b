/* A library whose function is named by -DNAME. */
#include "common.h"

KEPT static void NAME(void) { sink++; }
KEPT void run(void) { NAME(), sink++; }
