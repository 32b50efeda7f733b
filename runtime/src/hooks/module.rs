//! The instrumented executable and libraries, and the timers of their functions.

use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicIsize, AtomicPtr, AtomicU8, AtomicUsize};
use std::{ptr, slice};

use rankprof_functions::{Binary, Function};
use rustc_hash::FxHashMap;
use rustix::mm::{MapFlags, ProtFlags, mmap_anonymous};

use super::Usage;
use crate::arena::{ARENA, Offset, records::BinaryRecord};
use crate::mpi::library;
use crate::process::{self, SETTINGS};
use crate::selection::{self, Choice};
use crate::timer::{DEFAULT_MASK, Kind, Timer};
use crate::{host, thread};

/// As in `hooks/module.h`.
const SITE_SHIFT: u32 = 3;

static MODULES: Mutex<Vec<&'static Module>> = Mutex::new(Vec::new());

/// `struct rankprof_module` of `hooks/module.h`.
#[repr(C)]
pub struct Descriptor {
    skip_map: AtomicUsize,
    limit_offset: AtomicIsize,
    module: AtomicPtr<Module>,
    entry_hook: usize,
    pub call_through: usize,
}

impl Descriptor {
    #[inline(always)]
    pub fn module(&self) -> Option<&'static Module> {
        // SAFETY: the pointer is null or to a leaked module.
        unsafe { self.module.load(Acquire).as_ref() }
    }
}

/// A function, until it has been given its full name, and its timer, if it is measured.
type Known = (Option<Function>, Option<&'static Timer>);

/// It outlives a `dlclose`, as its functions are named at the end.
pub struct Module {
    /// Tells it from another that was loaded at the same address, in bits that addresses leave free.
    serial: usize,
    path: PathBuf,
    version: Option<[u64; 3]>,
    /// Lets the watcher name the functions.
    record: Option<Offset<BinaryRecord>>,
    binary: Option<Binary>,
    base: usize,
    pub code: Range<usize>,
    /// The address of its own `__fentry__`, or 0.
    pub entry_hook: usize,
    /// A byte for every few of code. Only the pages that are written take any memory.
    skip_map: &'static [AtomicU8],
    /// By the id that a function shares with its clones.
    functions: Mutex<FxHashMap<u64, Known>>,
}

/// Called by each module's first constructor.
#[unsafe(no_mangle)]
extern "C" fn rankprof_register_module(descriptor: &Descriptor) {
    host::shield(|| {
        process::get()?;
        let module = Module::of(descriptor)?;
        descriptor
            .module
            .store(ptr::from_ref(module).cast_mut(), Release);
        descriptor
            .limit_offset
            .store(thread::local::stack_limit_offset(), Release);
        let start = module.skip_map.as_ptr().expose_provenance();
        descriptor
            .skip_map
            .store(start.wrapping_sub(module.code.start >> SITE_SHIFT), Release);
        Some(())
    });
}

impl Module {
    fn of(descriptor: &Descriptor) -> Option<&'static Self> {
        let address = ptr::from_ref(descriptor).addr();
        let loaded = library::modules()
            .into_iter()
            .find(|module| module.segment_at(address).is_some())?;
        let is_code = |segment: &&libc::Elf64_Phdr| {
            segment.p_type == libc::PT_LOAD && segment.p_flags & libc::PF_X != 0
        };
        let ranges = loaded
            .segments
            .iter()
            .filter(is_code)
            .map(|segment| loaded.range_of(segment));
        let code = ranges.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end))?;
        let path = loaded.file();
        let version = BinaryRecord::version_of(path);

        let mut modules = MODULES.lock().ok()?;
        // A library that is loaded over and over keeps its timers.
        let is_same = |module: &&Self| {
            (module.version, module.base) == (version, loaded.base) && version.is_some()
        };
        if let Some(at) = modules.iter().position(is_same) {
            modules[at..].rotate_left(1);
            return modules.last().copied();
        }
        let real_path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let module = Box::leak(Box::new(Self {
            serial: (modules.len() + 1) << 48,
            record: version.and_then(|version| record_binary(&real_path, version)),
            path: real_path,
            version,
            binary: Binary::open(path).ok(),
            base: loaded.base,
            skip_map: zeroed_pages((code.len() >> SITE_SHIFT) + 2)?,
            code,
            entry_hook: descriptor.entry_hook,
            functions: Mutex::default(),
        }));
        modules.push(module);
        Some(module)
    }

    /// The module that was last loaded at an address.
    pub fn at(address: usize) -> Option<&'static Self> {
        let modules = MODULES.lock().ok()?;
        modules
            .iter()
            .rev()
            .find(|module| module.code.contains(&address))
            .copied()
    }

    /// Identifies an address in this module for good.
    #[inline(always)]
    pub fn key(&self, address: usize) -> usize {
        address ^ self.serial
    }

    /// The byte that switches off the hook which returns to `site`.
    pub fn switch_of(&self, site: usize) -> Option<&'static AtomicU8> {
        (self.skip_map).get((site >> SITE_SHIFT).checked_sub(self.code.start >> SITE_SHIFT)?)
    }

    /// The timer for the hook at `site`, in the function that holds the address `function`.
    pub fn timer_at(
        &'static self,
        site: usize,
        function: usize,
        caller: &Timer,
    ) -> Option<&'static Timer> {
        let switch = self.switch_of(site)?;
        // An inline function's address is that of the one copy which the dynamic linker has picked.
        let (home, function) = match self.code.contains(&function) {
            true => (self, function),
            false => Self::at(function).map_or((self, site), |home| (home, function)),
        };
        let (timer, is_part) = home.function_at(function)?;
        let is_measured = timer.is_some_and(|timer| match &timer.kind {
            Kind::Function(Some(usage)) => usage.add_switch(switch),
            _ => true,
        });
        if !is_measured {
            switch.store(1, Relaxed);
        }
        // The compiler has split one call in two.
        timer.filter(|&timer| is_measured && !(is_part && ptr::eq(timer, caller)))
    }

    /// A function's timer if it is to have one, and whether the address is in a split-off part.
    fn function_at(&'static self, address: usize) -> Option<(Option<&'static Timer>, bool)> {
        let address = address.wrapping_sub(self.base) as u64;
        let function = self
            .binary
            .as_ref()
            .and_then(|binary| binary.function_at(address));
        let (id, is_part) = function.as_ref().map_or((!address, false), |function| {
            (function.id, function.is_part)
        });
        let mut functions = self.functions.lock().ok()?;
        let (_, timer) = functions.entry(id).or_insert_with(|| {
            let timer = self.new_timer(function.as_ref(), address);
            (function, timer)
        });
        Some((*timer, is_part))
    }

    fn new_timer(
        &'static self,
        function: Option<&Function>,
        address: u64,
    ) -> Option<&'static Timer> {
        let (name, choice) = match self.binary.as_ref().zip(function) {
            Some((binary, function)) => {
                (function.name.clone(), selection::choose(binary, function))
            }
            None => {
                let file = self.path.file_name().unwrap_or_default().to_string_lossy();
                process::note(&format!(
                    "some functions of {file:?} have no symbol, and are named by their address; do not strip it"
                ));
                (format!("{file}+{address:#x}"), Choice::Measure)
            }
        };
        let usage = match choice {
            Choice::Skip => return None,
            Choice::Keep => None,
            Choice::Measure => SETTINGS.settings.throttle.then(Usage::default),
        };
        let timer = Timer::new(&name, "TAU_DEFAULT", DEFAULT_MASK, Kind::Function(usage))?;
        if let Some((function, binary)) = function.zip(self.record) {
            let record = ARENA.read(timer.record)?;
            record.function.set(function.id);
            record.binary.set(binary);
        }
        Some(timer)
    }

    fn name_functions(&self) -> Option<()> {
        let mut functions = self.functions.lock().ok()?;
        let unnamed = functions
            .values_mut()
            .filter_map(|(function, timer)| function.take().zip(*timer));
        let (functions, timers): (Vec<Function>, Vec<&Timer>) = unnamed.unzip();
        let names = self.binary.as_ref()?.timer_names(&functions);
        timers
            .iter()
            .zip(names)
            .try_for_each(|(timer, name)| timer.rename(&name))
    }
}

/// Adds file and line to the names of the functions that have run. Reading debug information is
/// slow, so it waits until the profile is taken, where its time is in no function's.
pub fn name_functions() {
    let modules = MODULES
        .lock()
        .map(|modules| modules.clone())
        .unwrap_or_default();
    for module in &modules {
        module.name_functions();
    }
    let binaries: Vec<_> = modules
        .iter()
        .filter_map(|module| module.binary.as_ref())
        .collect();
    selection::report_unmatched(&binaries);
}

/// After a purge, a throttled function would otherwise be missing with no mark.
pub fn forget_throttling() -> Option<()> {
    for module in MODULES.lock().ok()?.iter() {
        for timer in module
            .functions
            .lock()
            .ok()?
            .values()
            .filter_map(|(_, timer)| *timer)
        {
            if let Kind::Function(Some(usage)) = &timer.kind {
                usage.forget(timer);
            }
        }
    }
    Some(())
}

fn record_binary(path: &Path, version: [u64; 3]) -> Option<Offset<BinaryRecord>> {
    let (offset, record) = ARENA.allocate::<BinaryRecord>()?;
    record
        .path
        .set(ARENA.store_bytes(path.as_os_str().as_bytes())?);
    (record.version.iter().zip(version)).for_each(|(stored, number)| stored.set(number));
    Some(offset)
}

fn zeroed_pages(length: usize) -> Option<&'static [AtomicU8]> {
    let (access, flags) = (
        ProtFlags::READ | ProtFlags::WRITE,
        MapFlags::PRIVATE | MapFlags::NORESERVE,
    );
    // SAFETY: the kernel picks a free address, and the zeroed pages are never unmapped.
    unsafe {
        let pages = mmap_anonymous(ptr::null_mut(), length, access, flags).ok()?;
        Some(slice::from_raw_parts(pages.cast(), length))
    }
}
