/* gcc's hooks on x86-64. They are called before a function's first instruction and before its ret or
 * tail jump, so they must keep every register. The runtime's halves get rax and rcx on the stack. */
#include "module.h"

#ifdef __x86_64__
#define HOOK(name) .p2align 6; .globl name; .hidden name; .type name, @function; name: .cfi_startproc
#define END(name) .cfi_endproc; .size name, . - name
#define PUSH(register) push register; .cfi_adjust_cfa_offset 8
#define POP(register) pop register; .cfi_adjust_cfa_offset -8

    .text
    .hidden rankprof_module

HOOK(__fentry__)
    PUSH(%rax)
    PUSH(%rcx)
    .cfi_remember_state
    mov rankprof_module + MODULE_SKIP_MAP(%rip), %rcx
    test %rcx, %rcx
    jz 1f
    mov 16(%rsp), %rax
    shr $SITE_SHIFT, %rax
    cmpb $0, (%rcx, %rax)
    je 2f
1:  POP(%rcx)
    POP(%rax)
    ret
2:  .cfi_restore_state
    lea rankprof_module(%rip), %rax
    jmp *rankprof_fentry@GOTPCREL(%rip)
END(__fentry__)

/* A function that is deeper in the stack than the innermost measured one is not measured. */
HOOK(__return__)
    PUSH(%rax)
    PUSH(%rcx)
    .cfi_remember_state
    mov rankprof_module + MODULE_LIMIT_OFFSET(%rip), %rcx
    test %rcx, %rcx
    jz 1f
    lea 24 + 1(%rsp), %rax
    add %fs:(%rcx), %rax
    jc 2f
1:  POP(%rcx)
    POP(%rax)
    ret
2:  .cfi_restore_state
    lea rankprof_module(%rip), %rax
    jmp *rankprof_return@GOTPCREL(%rip)
END(__return__)
#endif

    .section .note.GNU-stack, "", %progbits
