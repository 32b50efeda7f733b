/* Introduces this module to the runtime, ahead of its own constructors. */
#include "module.h"

void rankprof_register_module(struct rankprof_module *module);

__attribute__((weak, visibility("hidden"))) void __fentry__(void), rankprof_call_through(void);

struct rankprof_module rankprof_module = {.entry_hook = __fentry__, .call_through = rankprof_call_through};

__attribute__((constructor(101), no_instrument_function)) static void introduce(void) {
    rankprof_register_module(&rankprof_module);
}
