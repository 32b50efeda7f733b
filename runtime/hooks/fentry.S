/* gcc's hooks on x86-64. They are called before a function's first instruction and before its ret or
 * tail jump, so they must keep every register. The runtime's halves get rax on the stack. */
#include "module.h"

#ifdef __x86_64__
#define HOOK(name) .p2align 6; .globl name; .hidden name; .type name, @function; name: .cfi_startproc
#define END(name) .cfi_endproc; .size name, . - name
#define PUSH(register) push register; .cfi_adjust_cfa_offset 8
#define POP(register) pop register; .cfi_adjust_cfa_offset -8

    .text
    .hidden rankprof_module

/* A throttled function runs only as far as the first ret of each, and every instruction there shows. */
HOOK(__fentry__)
    cmpq $0, rankprof_module + MODULE_SKIP_MAP(%rip)
    je 1f
    PUSH(%rax)
    mov 8(%rsp), %rax
    shr $SITE_SHIFT, %rax
    add rankprof_module + MODULE_SKIP_MAP(%rip), %rax
    cmpb $0, (%rax)
    .cfi_remember_state
    je 2f
    POP(%rax)
1:  ret
2:  .cfi_restore_state
    lea rankprof_module(%rip), %rax
    jmp *rankprof_fentry@GOTPCREL(%rip)
END(__fentry__)

/* A function that is deeper in the stack than the innermost measured one is not measured. Until the
 * module is introduced, the offset leads to the thread's descriptor, which is safe to read. */
HOOK(__return__)
    PUSH(%rax)
    mov rankprof_module + MODULE_LIMIT_OFFSET(%rip), %rax
    cmp %fs:(%rax), %rsp
    .cfi_remember_state
    jae 2f
    test %rax, %rax
    jz 1f
    mov %fs:8(%rax), %rax
    incq (%rax)
1:  POP(%rax)
    ret
2:  .cfi_restore_state
    test %rax, %rax
    jz 1b
    lea rankprof_module(%rip), %rax
    jmp *rankprof_return@GOTPCREL(%rip)
END(__return__)

/* Where the exit hook returns to in place of a tail call's jump to code without hooks. It makes the
 * jump a call, as the compiler does without optimisation, on a copy of all that may be arguments on the
 * stack. The runtime has left the target and the size of that copy in the red zone. */
HOOK(rankprof_call_through)
    PUSH(%rbp)
    .cfi_rel_offset %rbp, 0
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    mov %rax, -8(%rbp)
    mov %rcx, -16(%rbp)
    mov -88(%rbp), %rcx
    /* The copy lies below those words, and as the arguments did within a cache line. */
    lea 128 + 63(%rcx), %rax
    and $-64, %rax
    neg %rax
    lea 16(%rbp, %rax), %rsp
    jmp 2f
1:  mov 16(%rbp, %rcx), %rax
    mov %rax, (%rsp, %rcx)
2:  sub $8, %rcx
    jns 1b
    mov -8(%rbp), %rax
    mov -16(%rbp), %rcx
    call *-80(%rbp)
    leave
    .cfi_def_cfa %rsp, 8
    .cfi_restore %rbp
    call __return__
    ret
END(rankprof_call_through)
#endif

    .section .note.GNU-stack, "", %progbits
