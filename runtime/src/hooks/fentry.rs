//! gcc's hooks on x86-64, which run between a function and its caller and must keep every register.

use std::arch::naked_asm;
use std::sync::atomic::Ordering::Relaxed;

use super::module::Descriptor;
use super::tail_calls::Next;
use crate::thread;

/// How far below a function's return address the exit hook's stack pointer is when it looks.
const HOOK_DEPTH: usize = 16;

/// Each call in place of a jump adds to what the next must copy, so this also ends a loop of them.
const MAX_COPIED_BYTES: usize = 4096;

/// What `hooks/fentry.S` and the trampoline have pushed, and what lies above that.
#[repr(C)]
pub struct Saved {
    /// For `rankprof_call_through`: how much of the stack to copy, and what to call.
    copied_bytes: usize,
    target: usize,
    r11: usize,
    r10: usize,
    r9: usize,
    r8: usize,
    rdi: usize,
    rsi: usize,
    rdx: usize,
    rcx: usize,
    rax: usize,
    /// Where the hook returns to.
    pub site: usize,
}

impl Saved {
    /// Where the function's own return address lies.
    #[inline(always)]
    fn slot(&self) -> usize {
        std::ptr::from_ref(self).addr() + size_of::<Self>()
    }

    /// A register by its number in an instruction, if a function may jump through it.
    #[inline(always)]
    pub fn register(&self, number: u8) -> Option<usize> {
        Some(match number {
            0 => self.rax,
            1 => self.rcx,
            2 => self.rdx,
            6 => self.rsi,
            7 => self.rdi,
            8 => self.r8,
            9 => self.r9,
            10 => self.r10,
            11 => self.r11,
            _ => return None,
        })
    }
}

/// Optimised code for the baseline x86-64 touches only the low halves of the first few vector
/// registers, and calls libc only behind `host::shield`, which saves the rest.
#[cfg(not(any(debug_assertions, target_feature = "avx")))]
macro_rules! vectors {
    (save) => {
        "sub rsp, 128\n and rsp, -16\n .irp n,0,1,2,3,4,5,6,7\n movaps [rsp + 16 * \\n], xmm\\n\n .endr"
    };
    (restore) => {
        ".irp n,0,1,2,3,4,5,6,7\n movaps xmm\\n, [rsp + 16 * \\n]\n .endr"
    };
}

/// Other builds promise no such thing.
#[cfg(any(debug_assertions, target_feature = "avx"))]
macro_rules! vectors {
    (save) => {
        "sub rsp, 2688\n and rsp, -64\n .irp n,0,1,2,3,4,5,6,7\n mov qword ptr [rsp + 512 + 8 * \\n], 0\n .endr
         mov eax, 0xe7\n xor edx, edx\n xsave64 [rsp]"
    };
    (restore) => {
        "mov eax, 0xe7\n xor edx, edx\n xrstor64 [rsp]"
    };
}

macro_rules! trampoline {
    ($name:ident => $hook:ident) => {
        /// # Safety
        /// Only `hooks/fentry.S` may jump here, with rax pushed and its module in rax.
        #[unsafe(no_mangle)]
        #[unsafe(naked)]
        unsafe extern "C" fn $name() {
            naked_asm!(
                ".cfi_startproc",
                ".cfi_def_cfa_offset 16",
                ".irp register,rcx,rdx,rsi,rdi,r8,r9,r10,r11,rax,rax,rbp",
                "push \\register",
                ".cfi_adjust_cfa_offset 8",
                ".endr",
                ".cfi_rel_offset rbp, 0",
                "mov rbp, rsp",
                ".cfi_def_cfa_register rbp",
                "mov rdi, rax",
                "lea rsi, [rbp + 8]",
                vectors!(save),
                "call {hook}",
                vectors!(restore),
                "mov rsp, rbp",
                ".cfi_def_cfa_register rsp",
                ".irp register,rbp,rax,rax,r11,r10,r9,r8,rdi,rsi,rdx,rcx,rax",
                "pop \\register",
                ".cfi_adjust_cfa_offset -8",
                ".cfi_restore rbp",
                ".endr",
                "ret",
                ".cfi_endproc",
                hook = sym $hook,
            )
        }
    };
}
trampoline!(rankprof_fentry => enter);
trampoline!(rankprof_return => leave);

extern "C" fn enter(descriptor: &Descriptor, saved: &Saved) {
    thread::with_recorder(
        #[inline(always)]
        move |recorder| {
            let (site, slot) = (saved.site, saved.slot());
            let module = descriptor.module().filter(|_| !recorder.is_foreign(slot))?;
            let entered = recorder.enter_call(module.key(site), [slot, slot, 0], move |caller| {
                module.timer_at(site, site, caller)
            });
            if entered.is_none()
                && module
                    .switch_of(site)
                    .is_some_and(|switch| switch.load(Relaxed) != 0)
            {
                recorder.close_tail_callers();
            }
            thread::local::set_stack_limit(recorder.stack_limit() - HOOK_DEPTH);
            Some(())
        },
    );
}

extern "C" fn leave(descriptor: &Descriptor, saved: &mut Saved) {
    thread::with_existing_recorder(
        #[inline(always)]
        move |recorder| {
            let slot = saved.slot();
            match recorder.hooks.jumps.next(descriptor, saved) {
                Next::Return => recorder.leave_function_at(slot),
                Next::Measured => recorder.leave_by_tail_call(slot),
                Next::Unmeasured(target) => match recorder.stack_above(slot) {
                    Some(bytes @ ..=MAX_COPIED_BYTES) if !has_shadow_stack() => {
                        (saved.site, saved.target, saved.copied_bytes) =
                            (descriptor.call_through, target, bytes);
                    }
                    _ => recorder.leave_function_at(slot),
                },
            }
            thread::local::set_stack_limit(recorder.stack_limit() - HOOK_DEPTH);
        },
    );
}

/// Whether the CPU checks that each call returns to where it was made.
fn has_shadow_stack() -> bool {
    let mut pointer = 0_usize;
    // SAFETY: without a shadow stack the instruction does nothing, on old CPUs too.
    unsafe {
        std::arch::asm!("rdsspq {}", inout(reg) pointer, options(nomem, nostack, preserves_flags))
    };
    pointer != 0
}
