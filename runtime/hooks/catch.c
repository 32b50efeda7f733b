/* An exception skips the exit hooks, so the calls that it leaves are closed where it is caught. */
#include "module.h"

void rankprof_unwind_to(void *stack);
void *__real___cxa_begin_catch(void *exception);

HIDDEN void *__wrap___cxa_begin_catch(void *exception) {
    rankprof_unwind_to(__builtin_dwarf_cfa());
    return __real___cxa_begin_catch(exception);
}
