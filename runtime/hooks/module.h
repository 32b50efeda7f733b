/* The hooks that compiler wrappers link into each executable and shared library. They are hidden, so
 * calls to them need no PLT, and they return at once for a function that is not measured. */
#define MODULE_SKIP_MAP 0
#define MODULE_LIMIT_OFFSET 8
/* Two calls of a hook lie at least this many bits of address apart. */
#define SITE_SHIFT 3

#ifndef __ASSEMBLER__
#include <stdint.h>

#define HIDDEN __attribute__((visibility("hidden"), no_instrument_function))

/* The runtime fills it in: see Descriptor in src/hooks/module.rs. Until then the hooks do nothing. */
struct rankprof_module {
    /* At (a hook's return address >> SITE_SHIFT), not 0 where its function is not measured. */
    const volatile uint8_t *skip_map;
    /* From the thread pointer to the lowest stack pointer at which the exit hook has work.
     * The next word points to the count of the calls that it skips. */
    intptr_t limit_offset;
    void *state;
    /* Null unless the module has gcc's hooks. */
    void (*entry_hook)(void), (*call_through)(void);
};

extern __attribute__((visibility("hidden"))) struct rankprof_module rankprof_module;
#endif
