/* A longjmp skips the exit hooks too. Without this its calls are closed at the next hook. */
#include "module.h"

void rankprof_unwind_to(void *stack);

__attribute__((no_instrument_function)) static void unwind_to_target(const uintptr_t *saved) {
#if defined(__x86_64__) && defined(__GLIBC__)
    /* glibc keeps the stack pointer in the seventh word, mangled with the thread's pointer guard. */
    uintptr_t guard, mangled = saved[6];
    __asm__("mov %%fs:0x30, %0" : "=r"(guard));
    rankprof_unwind_to((void *)((mangled >> 17 | mangled << 47) ^ guard));
#else
    (void)saved;
#endif
}

#define WRAP(name)                                                      \
    __attribute__((noreturn)) void __real_##name(void *saved, int value); \
    HIDDEN __attribute__((noreturn)) void __wrap_##name(void *saved, int value) { \
        unwind_to_target(saved);                                        \
        __real_##name(saved, value);                                    \
    }

WRAP(longjmp)
WRAP(_longjmp)
WRAP(siglongjmp)
WRAP(__longjmp_chk)
