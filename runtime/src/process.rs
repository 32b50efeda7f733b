//! What the whole process shares, from being loaded to exiting.
//!
//! Loading does next to nothing, since launchers and shell scripts inherit the preload. All else
//! waits for the first measured call.

use std::collections::BTreeSet;
use std::ffi::{c_int, c_void};
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{LazyLock, Mutex, OnceLock};
use std::time::SystemTime;
use std::{env, ptr};

use rankprof_profile::{compact::CompactProfile, names};
use rankprof_settings::Loaded;

use crate::arena::ARENA;
use crate::arena::records::{Entry, Header, MAGIC};
use crate::clock::{Clock, Moment};
use crate::output::Job;
use crate::recorder::Recorder;
use crate::timer::{DEFAULT_MASK, Kind, Timer};
use crate::{hooks, host, manual, metadata, mpi, snapshot, thread, watcher};

/// More notes than this would bury the first, which is the one that matters.
const MAX_NOTES: usize = 20;

/// When and where the program started.
pub struct Start {
    pub moment: Moment,
    pub time: SystemTime,
    pub directory: PathBuf,
}

pub static START: LazyLock<Start> = LazyLock::new(|| Start {
    moment: Moment::now(),
    time: SystemTime::now(),
    directory: env::current_dir().unwrap_or_default(),
});

pub static SETTINGS: LazyLock<Loaded> = LazyLock::new(load_settings);

/// The settings as they stand now.
pub fn load_settings() -> Loaded {
    let executable = env::current_exe().ok();
    host::without_float_exceptions(|| {
        rankprof_settings::load(env::vars_os(), &START.directory, executable.as_deref())
    })
}

static PROCESS: OnceLock<Option<Process>> = OnceLock::new();
pub static IS_WRITTEN: AtomicBool = AtomicBool::new(false);
static IS_IDLE: AtomicBool = AtomicBool::new(false);

pub struct Process {
    pub header: &'static Header,
    pub clock: Clock,
    root: &'static Timer,
    notes: Mutex<BTreeSet<String>>,
    /// Whether MPI or a launcher has given the rank.
    is_placed: AtomicBool,
    /// Made first, so that the main thread is thread 0 whoever measures first.
    main_recorder: Mutex<Option<Recorder>>,
}

/// The measuring process, started on first use. `None` where profiling is off.
pub fn get() -> Option<&'static Process> {
    if IS_IDLE.load(Relaxed) {
        return None;
    }
    PROCESS.get_or_init(Process::start).as_ref()
}

/// The same, but it never starts measuring.
pub fn get_if_started() -> Option<&'static Process> {
    PROCESS.get().and_then(|_| get())
}

impl Process {
    fn start() -> Option<Self> {
        if !SETTINGS.settings.wants_profile() {
            return None;
        }
        // SAFETY: the handler stays loaded, and makes only calls that are safe after a fork.
        unsafe { libc::pthread_atfork(None, None, Some(detach_child)) };
        let process = Self {
            header: ARENA.start()?,
            root: Timer::new(names::ROOT_TIMER, "TAU_UTILITY", DEFAULT_MASK, Kind::Root)?,
            clock: Clock::best(),
            notes: Mutex::default(),
            is_placed: AtomicBool::new(false),
            main_recorder: Mutex::default(),
        };
        let header = process.header;
        header
            .uses_counter
            .set(u64::from(process.clock == Clock::Counter));
        header.start_counter.set(START.moment.counter);
        header.start_nanoseconds.set(START.moment.nanoseconds);
        crate::counters::describe(header);
        header.magic.set(MAGIC);
        let main =
            process.recorder_since(START.moment.ticks(process.clock), thread::MAIN_STACK_END);
        *process.main_recorder.lock().ok()? = main;
        for (name, value) in metadata::of_process(process.clock) {
            process.set_metadata(&name, &value);
        }
        watcher::join();
        Some(process)
    }

    /// The recorder for the calling thread.
    pub fn new_recorder(&self) -> Option<Recorder> {
        let is_main = rustix::thread::gettid() == rustix::process::getpid();
        let main = self.main_recorder.lock().ok()?.take_if(|_| is_main);
        main.or_else(|| self.recorder_since(self.clock.now(), thread::stack_end()))
    }

    fn recorder_since(&self, started: u64, stack_end: usize) -> Option<Recorder> {
        Recorder::new(self.header, self.root, self.clock, started, stack_end)
    }

    pub fn set_metadata(&self, name: &str, value: &str) -> Option<()> {
        let (offset, entry) = ARENA.allocate::<Entry>()?;
        entry.name.set(ARENA.store_text(name)?);
        entry.value.set(ARENA.store_text(value)?);
        self.header.metadata.push(offset, entry);
        Some(())
    }

    /// Says which rank of how many this is.
    pub fn place_in(&self, job: &Job) {
        if job.has_launcher || job.size.is_some() {
            self.is_placed.store(true, Relaxed);
            self.header.rank.set(job.rank.into());
        }
        self.set_metadata(names::JOB, &job.key);
        if let Some(size) = job.size {
            self.set_metadata(names::WORLD_SIZE, &size.to_string());
        }
    }

    /// Takes the launcher's word for the rank, if MPI has not spoken.
    pub fn place_by_launcher(&self) {
        if !self.is_placed.load(Relaxed) {
            let job = Job::from_launcher();
            if job.has_launcher {
                self.place_in(&job);
            }
        }
    }

    pub fn rank(&self) -> u64 {
        self.place_by_launcher();
        self.header.rank.get()
    }

    /// Takes the program's word for the rank, unless MPI or a launcher knows better.
    pub fn suggest_rank(&self, rank: u32) {
        if !self.is_placed.load(Relaxed) {
            self.header.rank.set(rank.into());
        }
    }

    /// All that has been measured so far, with open timers valued at this moment.
    pub fn snapshot(&self) -> Option<CompactProfile> {
        let directory = env::current_dir().unwrap_or_default();
        self.set_metadata("CWD", &directory.to_string_lossy());
        // Before naming and the snapshot take memory of their own.
        let peak_memory = snapshot::peak_memory();
        hooks::name_functions();
        mpi::name_callers();
        crate::sampling::note_gaps();
        if let Some(time) = snapshot::Timescale::of(self.header).work_time(self.header) {
            self.set_metadata(names::WORK_TIME, &time.to_string());
        }
        if let Some(time) = crate::overhead::estimate(self) {
            self.set_metadata(names::OVERHEAD, &time.to_string());
        }
        if let Some(time) = crate::core_wait::microseconds() {
            self.set_metadata(names::CORE_WAIT, &time.to_string());
        }
        let mut profile = snapshot::take(&ARENA, &SETTINGS.settings)?;
        peak_memory.and_then(|peak| snapshot::add_peak_memory(&mut profile, peak));
        // Notes are kept outside the arena, because a full arena is one of the things to note.
        let notes = self.notes.lock().ok()?;
        let named = (1..).map(|number| format!("{}{number}", names::NOTE));
        let notes = notes.iter().cloned();
        let notes: Vec<_> = notes
            .chain(snapshot::coverage_notes(&profile.threads))
            .collect();
        (profile.threads.first_mut()?.metadata).extend(named.zip(notes));
        Some(profile)
    }
}

/// Keeps something that a reader of the numbers should know, once, for the profile and the user.
pub fn note(text: &str) {
    host::shield(|| {
        let mut notes = get_if_started()?.notes.lock().ok()?;
        if notes.len() < MAX_NOTES && !notes.contains(text) {
            notes.insert(text.to_owned());
            ARENA.push_text(&ARENA.header()?.notes, text.as_bytes());
            // The profile can no longer pass it on.
            if IS_WRITTEN.load(Relaxed) && ARENA.header()?.rank.get() == 0 {
                host::say(text);
            }
        }
        Some(())
    });
}

/// Makes this copy of the runtime measure and write nothing from now on.
#[unsafe(export_name = "rankprof_stand_down")]
pub extern "C" fn stand_down() {
    IS_IDLE.store(true, Relaxed);
    thread::retire();
    watcher::hang_up();
}

/// Leaves the measurements to the process that this one is a copy of.
pub extern "C" fn detach_child() {
    stand_down();
    ARENA.detach();
}

#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = on_load;

extern "C" fn on_load() {
    host::shield(|| {
        LazyLock::force(&START);
        // A Rust program holds a copy of the runtime, which comes before a preloaded one.
        if let Some(other) = mpi::library::next_definition(c"rankprof_stand_down") {
            // SAFETY: that is the function below, in the other copy.
            unsafe { std::mem::transmute::<*const (), extern "C" fn()>(other)() };
        }
        mpi::attach_if_linked();
        host::without_float_exceptions(watcher::prepare)
    });
    crate::sampling::start_at_load();
}

#[used]
#[unsafe(link_section = ".fini_array")]
static ON_UNLOAD: extern "C" fn() = on_unload;

extern "C" fn on_unload() {
    unsafe extern "C" {
        fn __cxa_atexit(
            run: extern "C" fn(*mut c_void),
            with: *mut c_void,
            of: *mut c_void,
        ) -> c_int;
    }
    extern "C" fn on_exit(_: *mut c_void) {
        manual::note_running_at_exit();
        host::shield_fully(|| mpi::lifecycle::exit(get_if_started()?));
    }
    // Another library's destructor may yet call MPI_Finalize. A handler that is registered now,
    // and belongs to no library, runs after them all.
    if get_if_started().is_some() {
        // SAFETY: the handler stays mapped, as the library is never unloaded.
        unsafe { __cxa_atexit(on_exit, ptr::null_mut(), ptr::null_mut()) };
    } else if PROCESS.get().is_none() && !IS_IDLE.load(Relaxed) {
        host::shield(crate::output::unrecorded::explain);
    }
}
