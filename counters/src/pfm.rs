//! Asks libpfm4, where it is installed, for the encoding of a CPU's own events.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::sync::{LazyLock, Mutex};
use std::{mem, ptr};

use perf_event_open_sys::bindings::perf_event_attr;

use crate::Event;

const USER_MODE: c_int = 8;
const FOR_PERF_EVENT: c_int = 1;

/// `pfm_perf_encode_arg_t`.
#[repr(C)]
struct Request {
    attr: *mut perf_event_attr,
    full_name: *mut *mut c_char,
    size: usize,
    results: [c_int; 4],
}

type Encode = unsafe extern "C" fn(*const c_char, c_int, c_int, *mut Request) -> c_int;

static ENCODE: LazyLock<Option<Mutex<Encode>>> = LazyLock::new(|| {
    // SAFETY: the library is never unloaded, and these are its functions' types.
    unsafe {
        let library = libc::dlopen(c"libpfm.so.4".as_ptr(), libc::RTLD_NOW | libc::RTLD_LOCAL);
        let library = ptr::NonNull::new(library)?.as_ptr();
        let find = |name: &CStr| Some(libc::dlsym(library, name.as_ptr())).filter(|f| !f.is_null());
        let start: unsafe extern "C" fn() -> c_int = mem::transmute(find(c"pfm_initialize")?);
        let encode = mem::transmute::<*mut c_void, Encode>(find(c"pfm_get_os_event_encoding")?);
        (start() == 0).then(|| Mutex::new(encode))
    }
});

/// The event with this name. An error gives the cause and the cure.
pub fn encode(name: &str) -> Result<Event, String> {
    const UNKNOWN: &str = "libpfm4 knows no such event on this CPU; choose from `instrument \
                           counters` or `perf list`, and separate with commas if a name has a colon";
    let encode = ENCODE.as_ref().and_then(|encode| encode.lock().ok());
    let encode = encode.ok_or(
        "native names need libpfm.so.4, which cannot be loaded; install libpfm4, or give a raw \
         code such as r01c2",
    )?;
    let name = CString::new(name).map_err(|_| UNKNOWN)?;
    let mut attr = perf_event_attr::default();
    let mut request = Request {
        attr: &mut attr,
        full_name: ptr::null_mut(),
        size: size_of::<Request>(),
        results: [0; 4],
    };
    // SAFETY: the name and the request outlive the call.
    if unsafe { encode(name.as_ptr(), USER_MODE, FOR_PERF_EVENT, &mut request) } != 0 {
        return Err(UNKNOWN.into());
    }
    let mut event = Event::new(attr.type_, attr.config);
    // SAFETY: all members of these unions are a u64.
    unsafe {
        event.config[1] = attr.__bindgen_anon_3.config1;
        event.config[2] = attr.__bindgen_anon_4.config2;
    }
    event.in_user = attr.exclude_user() == 0;
    event.in_kernel |= attr.exclude_kernel() == 0;
    Ok(event)
}
