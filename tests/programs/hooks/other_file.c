#include "common.h"

KEPT static void same_name(void) { sink++; }
KEPT void other_file(void) { same_name(), same_name(), sink++; }
