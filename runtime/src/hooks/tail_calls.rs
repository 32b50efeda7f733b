//! Tells whether a function is about to jump to another, instead of returning.
//!
//! gcc calls the exit hook before such a jump. Taken at its word, the last call in a function would
//! count under that function's caller. So we read the jump, and keep the function open until its
//! target ends: a measured target tells us, and one without hooks is called instead. No code is changed.

use std::ptr;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

use super::fentry::Saved;
use super::module::{Descriptor, Module};
use crate::table::Table;
use crate::{host, mpi};

const RET: u8 = 0xc3;
const ENDBR64: [u8; 4] = [0xf3, 0x0f, 0x1e, 0xfa];

/// What a switch that is always on or off holds.
static MEASURED: AtomicU8 = AtomicU8::new(0);
static NOT_MEASURED: AtomicU8 = AtomicU8::new(1);

/// For each target that this thread has seen, the byte that tells whether it is switched off.
#[derive(Default)]
pub struct Jumps(Table<&'static AtomicU8>);

/// What a function does after its exit hook.
pub enum Next {
    /// Also a jump that we cannot follow, or one to a function whose hooks are switched off.
    Return,
    Measured,
    /// A jump to this code, which has no hooks.
    Unmeasured(usize),
}

impl Jumps {
    #[inline(always)]
    pub fn next(&mut self, descriptor: &Descriptor, saved: &Saved) -> Next {
        // SAFETY: the hook returns to this instruction.
        match unsafe { Code(saved.site).peek::<u8>() } {
            RET => Next::Return,
            _ => self.follow(descriptor, saved).unwrap_or(Next::Return),
        }
    }

    #[inline(never)]
    fn follow(&mut self, descriptor: &Descriptor, saved: &Saved) -> Option<Next> {
        // SAFETY: the hook returns to this instruction, which will read all that we read for it.
        let target = unsafe { Code(saved.site).jump_target(|number| saved.register(number)) }?;
        let key = (descriptor.module()?.key(target), 0);
        let switch = match self.0.get(key) {
            Some(&switch) => switch,
            None => host::shield(|| {
                let switch = switch_of(target).unwrap_or(&NOT_MEASURED);
                self.0.insert(key, switch);
                Some(switch)
            })?,
        };
        match switch.load(Relaxed) {
            0 => Some(Next::Measured),
            _ => ptr::eq(switch, &NOT_MEASURED).then_some(Next::Unmeasured(target)),
        }
    }
}

fn switch_of(mut target: usize) -> Option<&'static AtomicU8> {
    // Through at most a PLT entry and a thunk.
    for _ in 0..3 {
        if mpi::imports::is_wrapper(target) {
            return Some(&MEASURED);
        }
        let module = Module::at(target)?;
        let mut code = Code(target);
        // SAFETY: the target is an instruction that the program is on its way to.
        unsafe {
            code.skip(&ENDBR64);
            if let Some(site) = code.site_of_call_to(module.entry_hook) {
                return module.switch_of(site);
            }
            code.skip(&[0xf2]);
            target = match code.skip(&[0xff, 0x25]) {
                true => mpi::imports::import_through(code.relative::<i32>())?,
                false => code.jump_target(|_| None)?,
            };
        }
    }
    None
}

/// A place in machine code. Every method needs it to be in an instruction that is whole and mapped,
/// and reads a further byte only if those before it say that the instruction goes on.
#[derive(Clone, Copy)]
struct Code(usize);

#[expect(
    clippy::undocumented_unsafe_blocks,
    reason = "the type states the one reason"
)]
impl Code {
    #[inline(always)]
    unsafe fn peek<T: Copy>(self) -> T {
        unsafe { ptr::with_exposed_provenance::<T>(self.0).read_unaligned() }
    }

    #[inline(always)]
    unsafe fn take<T: Copy>(&mut self) -> T {
        let value = unsafe { self.peek() };
        self.0 += size_of::<T>();
        value
    }

    #[inline(always)]
    unsafe fn skip(&mut self, bytes: &[u8]) -> bool {
        let mut rest = *self;
        let is_there = bytes
            .iter()
            .all(|&byte| unsafe { rest.take::<u8>() } == byte);
        if is_there {
            *self = rest;
        }
        is_there
    }

    /// Reads the displacement that ends an instruction, and gives the address that it stands for.
    #[inline(always)]
    unsafe fn relative<T: Copy + Into<i64>>(&mut self) -> usize {
        let displacement: i64 = unsafe { self.take::<T>() }.into();
        self.0.wrapping_add(displacement as usize)
    }

    /// Where a call of `hook` at the start of a function returns to.
    unsafe fn site_of_call_to(mut self, hook: usize) -> Option<usize> {
        unsafe {
            // A nested function first pushes r10, and the linker pads a call that it has made direct.
            self.skip(&[0x41, 0x52]);
            self.skip(&[0x67]);
            (self.skip(&[0xe8]) && self.relative::<i32>() == hook).then_some(self.0)
        }
    }

    /// Where this instruction jumps to, if it is one of the jumps that gcc uses for tail calls.
    #[inline(always)]
    unsafe fn jump_target(mut self, register: impl Fn(u8) -> Option<usize>) -> Option<usize> {
        unsafe {
            let extension = if self.skip(&[0x41]) { 8 } else { 0 };
            let operand: u8 = match self.take::<u8>() {
                0xe9 => return Some(self.relative::<i32>()),
                0xeb => return Some(self.relative::<i8>()),
                0xff => Some(self.take::<u8>()).filter(|operand| operand >> 3 & 7 == 4)?,
                _ => return None,
            };
            let base = || register(operand & 7 | extension);
            let address = match (operand >> 6, operand & 7) {
                (3, _) => return base(),
                (_, 4) => return None,
                (0, 5) => self.relative::<i32>(),
                (0, _) => base()?,
                (1, _) => base()?.wrapping_add(self.take::<i8>() as usize),
                _ => base()?.wrapping_add(self.take::<i32>() as usize),
            };
            Some(Self(address).peek())
        }
    }
}
