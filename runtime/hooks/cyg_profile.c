/* The hooks of -finstrument-functions and its kin, which are ordinary calls. */
#include "module.h"

#if defined(__x86_64__) && !defined(__clang__)
#define DIRECT __attribute__((noplt))
#else
#define DIRECT
#endif

DIRECT void rankprof_enter_function(struct rankprof_module *module, uintptr_t site, void *stack, void *function);
DIRECT void rankprof_exit_function(void *function);

/* A macro, since it must run in the hook's own frame. */
#define ENTER(function)                                                             \
    uintptr_t site = (uintptr_t)__builtin_return_address(0);                        \
    if (rankprof_module.skip_map && !rankprof_module.skip_map[site >> SITE_SHIFT]) \
    rankprof_enter_function(&rankprof_module, site, __builtin_dwarf_cfa(), function)

HIDDEN void __cyg_profile_func_enter(void *function, void *caller) {
    (void)caller;
    ENTER(function);
}

HIDDEN void __cyg_profile_func_exit(void *function, void *caller) {
    (void)caller;
    if (rankprof_module.skip_map) rankprof_exit_function(function);
}

/* Cray's -h func_trace. */
HIDDEN void __pat_tp_func_entry(void *function, void *caller) __attribute__((alias("__cyg_profile_func_enter")));
HIDDEN void __pat_tp_func_return(void *function, void *caller) __attribute__((alias("__cyg_profile_func_exit")));

/* IBM XL's -qfunctrace, where the address of a static word stands for the function. */
HIDDEN void __func_trace_enter(const char *name, const char *file, int line, void **word) {
    (void)name, (void)file, (void)line;
    ENTER(word);
}

HIDDEN void __func_trace_exit(const char *name, const char *file, int line, void **word) {
    (void)name, (void)file, (void)line;
    if (rankprof_module.skip_map) rankprof_exit_function(word);
}

/* It is also called at each catch, which the wrapper of __cxa_begin_catch sees to. */
HIDDEN void __func_trace_catch(const char *name, const char *file, int line, void **word) {
    (void)name, (void)file, (void)line, (void)word;
}
