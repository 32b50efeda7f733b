/* The hooks of -finstrument-functions and its kin, which are ordinary calls. */
#include "module.h"

#if defined(__x86_64__) && !defined(__clang__)
#define DIRECT __attribute__((noplt))
#else
#define DIRECT
#endif

DIRECT void rankprof_enter_function(struct rankprof_module *module, uintptr_t site, void *stack, void *function);
DIRECT void rankprof_exit_function(void *function);

HIDDEN void __cyg_profile_func_enter(void *function, void *caller) {
    (void)caller;
    uintptr_t site = (uintptr_t)__builtin_return_address(0);
    if (rankprof_module.skip_map && !rankprof_module.skip_map[site >> SITE_SHIFT])
        rankprof_enter_function(&rankprof_module, site, __builtin_dwarf_cfa(), function);
}

HIDDEN void __cyg_profile_func_exit(void *function, void *caller) {
    (void)caller;
    if (rankprof_module.skip_map) rankprof_exit_function(function);
}
