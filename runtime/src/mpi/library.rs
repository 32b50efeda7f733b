//! Finds symbols of the MPI library, also when the program has loaded it privately, as Python does.

use std::ffi::{CStr, CString, OsStr, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;
use std::{ptr, slice};

/// The library in which the last private search succeeded. We keep it open.
static PRIVATE: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());

/// An executable or shared library in this process.
pub struct Module {
    pub path: CString,
    /// What its addresses are shifted by.
    pub base: usize,
    pub segments: Vec<libc::Elf64_Phdr>,
}

pub fn modules() -> Vec<Module> {
    modules_named(|_| true)
}

/// The modules whose paths pass a test, in the order of their loading.
pub fn modules_named(is_wanted: fn(&[u8]) -> bool) -> Vec<Module> {
    type Search = (fn(&[u8]) -> bool, Vec<Module>);
    unsafe extern "C" fn add(
        info: *mut libc::dl_phdr_info,
        _: usize,
        search: *mut c_void,
    ) -> c_int {
        // SAFETY: the loader describes a module that stays loaded during this call, and `search`
        // is the pair passed below.
        unsafe {
            let (info, (is_wanted, list)) = (&*info, &mut *search.cast::<Search>());
            let path = CStr::from_ptr(info.dlpi_name);
            if is_wanted(path.to_bytes()) {
                list.push(Module {
                    path: path.to_owned(),
                    base: info.dlpi_addr as usize,
                    segments: slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into())
                        .to_vec(),
                });
            }
        }
        0
    }
    let mut search: Search = (is_wanted, Vec::new());
    // SAFETY: the callback matches its data.
    unsafe { libc::dl_iterate_phdr(Some(add), (&raw mut search).cast()) };
    search.1
}

/// Lends the modules, none of which another thread can unload meanwhile, so that their memory may be
/// read. `work` must not call the dynamic linker, whose other lock comes before this one.
pub fn with_modules<T>(work: impl FnOnce(&[Module]) -> T) -> Option<T> {
    unsafe extern "C" fn once(_: *mut libc::dl_phdr_info, _: usize, run: *mut c_void) -> c_int {
        // SAFETY: `run` is the closure passed below.
        let run = unsafe { &mut *run.cast::<&mut dyn FnMut()>() };
        // A panic must not pass through the loader. It leaves no result.
        let _ = catch_unwind(AssertUnwindSafe(run));
        1
    }
    let (mut work, mut result) = (Some(work), None);
    let mut run: &mut dyn FnMut() = &mut || result = work.take().map(|work| work(&modules()));
    // SAFETY: the callback matches its data. The lock that it runs under may be taken again.
    unsafe { libc::dl_iterate_phdr(Some(once), (&raw mut run).cast()) };
    result
}

impl Module {
    /// A path that opens it. The loader has none for the executable.
    pub fn file(&self) -> &Path {
        match self.path.to_bytes() {
            [] => Path::new("/proc/self/exe"),
            path => Path::new(OsStr::from_bytes(path)),
        }
    }

    pub fn is_ours(&self) -> bool {
        self.segment_at(lookup as *const () as usize).is_some()
    }

    /// The loaded segment that holds an address.
    pub fn segment_at(&self, address: usize) -> Option<&libc::Elf64_Phdr> {
        let mut loaded = self
            .segments
            .iter()
            .filter(|segment| segment.p_type == libc::PT_LOAD);
        loaded.find(|segment| self.range_of(segment).contains(&address))
    }

    pub fn range_of(&self, segment: &libc::Elf64_Phdr) -> std::ops::Range<usize> {
        let start = self.base + segment.p_vaddr as usize;
        start..start + segment.p_memsz as usize
    }
}

fn lookup(scope: *mut c_void, name: &CStr) -> Option<*const ()> {
    // SAFETY: the scope is a pseudo-handle or a library that is open.
    let address = unsafe { libc::dlsym(scope, name.as_ptr()) };
    if address.is_null() {
        // SAFETY: this only clears the failure, which the program would take for its own.
        unsafe { libc::dlerror() };
        return None;
    }
    Some(address.cast_const().cast())
}

/// The definition after ours in the global scope: the MPI's, or that of another tool before it.
pub fn next_definition(name: &CStr) -> Option<*const ()> {
    lookup(libc::RTLD_NEXT, name)
}

/// A function that we may define too.
pub fn function(name: &CStr) -> Option<*const ()> {
    (next_definition(name).or_else(|| in_private_library(name))).or_else(|| search_modules(name))
}

/// A function that only the MPI library can have, once [`function`] has found that library.
pub fn optional_function(name: &CStr) -> Option<*const ()> {
    next_definition(name).or_else(|| in_private_library(name))
}

/// A variable. The executable's copy, if it has one, is the one that the library uses.
pub fn variable(name: &CStr) -> Option<*const ()> {
    lookup(libc::RTLD_DEFAULT, name).or_else(|| in_private_library(name))
}

fn in_private_library(name: &CStr) -> Option<*const ()> {
    let handle = PRIVATE.load(Relaxed);
    (!handle.is_null()).then(|| lookup(handle, name))?
}

fn search_modules(name: &CStr) -> Option<*const ()> {
    let modules = modules();
    let is_named = |module: &&Module| !module.path.is_empty();
    let ours = modules.iter().find(|module| module.is_ours())?;
    modules.iter().filter(is_named).find_map(|module| {
        // SAFETY: RTLD_NOLOAD only takes another reference to what is loaded.
        let handle =
            unsafe { libc::dlopen(module.path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
        if handle.is_null() {
            return None;
        }
        let found =
            lookup(handle, name).filter(|&address| ours.segment_at(address.addr()).is_none());
        match found {
            Some(_) => PRIVATE.store(handle, Relaxed),
            // SAFETY: this gives back the reference that was taken above.
            None => drop(unsafe { libc::dlclose(handle) }),
        }
        found
    })
}
