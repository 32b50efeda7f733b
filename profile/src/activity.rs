//! What the time in a timer's rows was spent on: which kind of MPI call, which function, or waiting.

use crate::kind::{THROTTLED_SUFFIX, TimerKind};
use crate::{Timer, names};

/// TAU's timer for the barrier that it adds to a collective.
const COLLECTIVE_SYNC: &str = "MPI Collective Sync";

/// The root, and the timer that `tau_exec` puts around all of `main`.
const WHOLE_PROGRAM: [&str; 2] = [names::ROOT_TIMER, "taupreload_main"];

/// The collectives that no rank leaves before the last has entered.
const MEETINGS: &str = "Allgather Allgatherv Allreduce Alltoall Alltoallv Alltoallw Barrier \
                        Reduce_scatter Reduce_scatter_block";
const OTHER_COLLECTIVES: &str =
    "Bcast Exscan Gather Gatherv Reduce Reduce_local Scan Scatter Scatterv";
const SENDS: &str = "Send Bsend Rsend Ssend Isend Ibsend Irsend Issend \
                     Sendrecv Sendrecv_replace Isendrecv Isendrecv_replace";
const RECEIVES: &str = "Recv Irecv Mrecv Imrecv";
const STARTS: &str = "Start Startall";
const POLLS: &str = "Test Testall Testany Testsome Iprobe Improbe Parrived Win_test \
                     Request_get_status Request_get_status_all Request_get_status_any Request_get_status_some";
const OTHER_POINT_TO_POINT: &str = "Cancel Mprobe Precv Probe Psend";
const TRANSFERS: &str = "Accumulate Compare_and_swap Fetch_and_op Get Get_accumulate Put \
                         Raccumulate Rget Rget_accumulate Rput";

/// Parts of the names of the timers in which TAU has a thread wait for others.
const THREAD_WAITS: [&str; 8] = [
    "barrier enter/exit",
    "_BARRIER: ",
    "OpenMP_IDLE",
    "OpenMP_Sync_Region",
    "OpenMP_Thread_Type_ompt_thread_worker",
    "pthread_barrier_wait",
    "pthread_cond_wait",
    "pthread_join",
];
/// Parts of the names of samples in an OpenMP library, where idle threads spin.
const OPENMP_LIBRARIES: [&str; 5] = ["libgomp", "libomp", "libiomp", "] gomp_", "] __kmp_"];
/// Parts of the names of samples in our own library, which are overhead and not the program's work.
const OWN_CODE: [&str; 2] = ["rankprof_runtime::", "/librankprof"];

/// The kinds of MPI calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MpiClass {
    /// With the waits and tests, whatever request they complete.
    PointToPoint,
    /// Blocking, non-blocking and persistent.
    Collective,
    /// Windows and the access to them.
    OneSided,
    /// Files.
    Io,
    /// Communicators, datatypes, queries and the rest.
    Other,
}

impl MpiClass {
    /// Each class, at the position that it converts to.
    pub const ALL: [Self; 5] = [
        Self::PointToPoint,
        Self::Collective,
        Self::OneSided,
        Self::Io,
        Self::Other,
    ];
}

/// An MPI function, by its name without `MPI_`. A large-count twin is the same function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MpiCall<'a>(pub &'a str);

impl<'a> MpiCall<'a> {
    /// From a timer's name, such as `MPI_Send_c() [THROTTLED]`. Any other timer gives an empty name.
    pub fn named(timer: &'a str) -> Self {
        if timer.starts_with(COLLECTIVE_SYNC) {
            return Self(COLLECTIVE_SYNC);
        }
        let name = (timer.strip_prefix("MPI_")).or_else(|| timer.strip_prefix("MPIX_"));
        let name = name.and_then(|name| name.split(['(', ' ']).next());
        Self(name.unwrap_or_default().trim_end_matches("_c"))
    }

    fn is_one_of(self, list: &str) -> bool {
        list.split(' ')
            .any(|name| name.eq_ignore_ascii_case(self.0))
    }

    /// The section of the runtime's table of functions that this one is in.
    pub fn class(self) -> MpiClass {
        let name = self.0;
        let begins = |prefixes: &str| prefixes.split(' ').any(|it| name.starts_with(it));
        let started = Self(name.trim_end_matches("_init"));
        let blocking = Self(started.0.strip_prefix('I').unwrap_or(started.0));
        let point_to_point = [SENDS, RECEIVES, STARTS, POLLS, OTHER_POINT_TO_POINT];
        if begins("File_get_size File_get_position_shared Register_datarep") {
            MpiClass::Io
        } else if begins("File_get_ Win_get_ Win_shared_query") {
            MpiClass::Other
        } else if begins("File_") {
            MpiClass::Io
        } else if begins("Win_") || self.is_one_of(TRANSFERS) {
            MpiClass::OneSided
        } else if name == COLLECTIVE_SYNC
            || begins("Neighbor_ Ineighbor_")
            || blocking.is_one_of(MEETINGS)
            || blocking.is_one_of(OTHER_COLLECTIVES)
        {
            MpiClass::Collective
        } else if point_to_point.iter().any(|list| started.is_one_of(list))
            || begins("Wait Pready Request_ Grequest_ Buffer_")
            || name.ends_with("_buffer")
        {
            MpiClass::PointToPoint
        } else {
            MpiClass::Other
        }
    }

    /// Whether each call sends a message, or several, or is a one-sided transfer.
    pub fn sends(self) -> bool {
        [SENDS, STARTS, TRANSFERS]
            .iter()
            .any(|it| self.is_one_of(it))
    }

    /// Whether each call receives a message.
    pub fn receives(self) -> bool {
        self.is_one_of(RECEIVES)
    }

    /// Whether it only looks whether something has happened.
    pub fn polls(self) -> bool {
        self.is_one_of(POLLS)
    }

    /// Whether every rank waits in it for the last.
    pub fn is_meeting(self) -> bool {
        self.is_one_of(MEETINGS) || self.is_added_by_tau()
    }

    /// Whether this is no call of the program's.
    pub fn is_added_by_tau(self) -> bool {
        self.0 == COLLECTIVE_SYNC
    }

    /// Whether it starts or ends MPI.
    pub fn is_boundary(self) -> bool {
        self.is_one_of("Init Init_thread Finalize Session_init Session_finalize")
    }

    /// Whether it reads or writes a file without waiting for other ranks.
    pub fn is_independent_io(self) -> bool {
        self.is_one_of(
            "File_read File_read_at File_read_shared File_write File_write_at File_write_shared",
        )
    }
}

/// What a row's exclusive time was spent on. Samples repeat a part of the untimed time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Activity<'a> {
    /// An MPI call.
    Mpi(MpiCall<'a>),
    /// Code that no timer but the root covers.
    Untimed,
    /// A function or region of the program, by its name before any throttling.
    Function(&'a str),
    /// Samples of the untimed code that fell in this function.
    Sampled(&'a str),
    /// Waiting for other threads.
    Waiting,
    /// Samples of the untimed code that did.
    SampledWaiting,
}

impl Timer {
    /// `None` for rows that only repeat the time of others, and for samples of rankprof itself.
    pub fn activity(&self) -> Option<Activity<'_>> {
        let name = self.name.as_str();
        match self.kind() {
            TimerKind::Flat if self.is_mpi() => Some(Activity::Mpi(MpiCall::named(name))),
            TimerKind::Flat if WHOLE_PROGRAM.contains(&name) => Some(Activity::Untimed),
            TimerKind::Flat if THREAD_WAITS.iter().any(|it| name.contains(it)) => {
                Some(Activity::Waiting)
            }
            TimerKind::Flat => Some(Activity::Function(
                name.trim_end_matches(THROTTLED_SUFFIX).trim_end(),
            )),
            TimerKind::SamplePath => self.sampled_activity(),
            _ => None,
        }
    }

    fn sampled_activity(&self) -> Option<Activity<'_>> {
        let (_, context) = self
            .frames()
            .find_map(|frame| frame.split_once("] ").filter(|_| frame.starts_with('[')))?;
        let sample = self.frames().last()?;
        let place = sample.strip_prefix(names::SAMPLE)?;
        let function = place.rsplit_once(" [{").map_or(place, |(name, _)| name);
        let waits = OPENMP_LIBRARIES.iter().any(|it| sample.contains(it));
        let is_ours = OWN_CODE.iter().any(|it| function.contains(it));
        (WHOLE_PROGRAM.contains(&context) && !is_ours).then_some(match waits {
            true => Activity::SampledWaiting,
            false => Activity::Sampled(function),
        })
    }

    /// If this is a call path that starts MPI, the timers that it does so in, the innermost first.
    /// No row tells what ran before start-up, but it is most likely their own code.
    pub fn callers_of_startup(&self) -> Vec<&str> {
        let mut frames = self.name.rsplit(names::PATH_SEPARATOR).map(str::trim);
        match frames.next().map(|last| MpiCall::named(last).0) {
            Some("Init" | "Init_thread") => frames.collect(),
            _ => Vec::new(),
        }
    }

    /// Whether TAU times a file operation outside MPI with this.
    pub fn is_file_io(&self) -> bool {
        let groups = ["TAU_IO", "TAU_READ", "TAU_WRITE"];
        groups.iter().any(|group| self.in_group(group))
    }
}
