//! Every setting.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::time::Duration;

use crate::values::{self, Format, Resolution};

/// What users are told about a setting.
#[derive(Debug)]
pub struct Description {
    /// The environment variable, and the key in `tau.conf`.
    pub name: &'static str,
    /// The flag of `instrument run`, without its dashes.
    pub flag: &'static str,
    /// What the value looks like.
    pub value: &'static str,
    /// The value where none is given.
    pub default: &'static str,
    /// What it does.
    pub help: &'static str,
}

impl Description {
    /// Whether the value is on or off.
    pub fn is_switch(&self) -> bool {
        self.value == SWITCH
    }

    /// Says what is wrong with a value.
    pub fn check(&self, value: &OsStr) -> Result<(), &'static str> {
        Settings::default().set(self.name, value)
    }
}

const SWITCH: &str = "on|off";

macro_rules! settings {
    ($($field:ident: $type:ty = $parse:ident($name:literal, $flag:literal, $value:expr, $default:literal)
        $help:literal;)*) => {
        /// The value of every setting.
        #[derive(Clone, Debug, PartialEq)]
        pub struct Settings {
            $(#[doc = $help] pub $field: $type,)*
        }

        /// The description of every setting.
        pub const SETTINGS: &[Description] = &[
            $(Description { name: $name, flag: $flag, value: $value, default: $default, help: $help },)*
        ];

        impl Default for Settings {
            fn default() -> Self {
                Self { $($field: values::$parse(OsStr::new($default)).expect("defaults are valid"),)* }
            }
        }

        impl Settings {
            /// Changes a setting, or says what kind of value it takes.
            pub(crate) fn set(&mut self, name: &str, value: &OsStr) -> Result<(), &'static str> {
                match name {
                    $($name => self.$field = values::$parse(value)?,)*
                    _ => return Err("the name of a setting"),
                }
                Ok(())
            }
        }
    };
}

settings! {
    profile: bool = switch("TAU_PROFILE", "profile", SWITCH, "on")
        "Measure and write a profile";
    format: Format = format("TAU_PROFILE_FORMAT", "format", "merged|profile|none", "merged")
        "Write one tauprofile.xml, a profile.N.C.T for each thread, or nothing";
    directory: PathBuf = path("PROFILEDIR", "dir", "DIR", ".")
        "Where the profile goes. It is created; a relative one follows the program's chdir";
    prefix: String = file_prefix("TAU_PROFILE_PREFIX", "prefix", "NAME", "")
        "Name the merged file NAME-tauprofile.xml";
    watcher: bool = switch("RANKPROF_WATCHER", "watcher", SWITCH, "on")
        "Keep a process on each node that saves the profile if the job dies";
    checkpoint: Duration = interval("RANKPROF_CHECKPOINT", "checkpoint", "SECONDS", "300")
        "How often each node saves its ranks' profiles so far; 0 is never";
    metrics: Vec<String> = metrics("TAU_METRICS", "metrics", "NAME,...", "TIME")
        "Also count these for each timer; `instrument counters` lists them";
    call_paths: bool = switch("TAU_CALLPATH", "callpath", SWITCH, "on")
        "Write a row for each call path, besides the flat rows";
    call_path_depth: usize = depth("TAU_CALLPATH_DEPTH", "callpath-depth", "N|all", "all")
        "Keep only the last N timers of each call path; 0 and 1 act as 2";
    message_sizes: bool = switch("TAU_TRACK_MESSAGE", "messages", SWITCH, "on")
        "Record message sizes. Off also turns the matrix off";
    matrix: bool = switch("TAU_COMM_MATRIX", "matrix", SWITCH, "on")
        "Record the point-to-point messages and bytes between each pair of ranks";
    mpi_detail: bool = switch("RANKPROF_MPI_DETAIL", "mpi-detail", SWITCH, "off")
        "Also record the bytes received, size histograms and the collective profile";
    call_sites: bool = switch("TAU_CALLSITE", "callsite", SWITCH, "off")
        "Record the time of MPI calls by the function and line that made them";
    mpi_queries: bool = switch("RANKPROF_MPI_QUERIES", "mpi-queries", SWITCH, "off")
        "Also time trivial queries, such as MPI_Wtime and MPI_Comm_rank";
    throttle: bool = switch("TAU_THROTTLE", "throttle", SWITCH, "on")
        "Stop measuring instrumented functions that are short and hot";
    throttle_calls: u64 = count("TAU_THROTTLE_NUMCALLS", "throttle-calls", "N", "100000")
        "A function is hot after about this many calls";
    throttle_nanoseconds: u64 = microseconds("TAU_THROTTLE_PERCALL", "throttle-time", "MICROSECONDS", "10")
        "A function is short if its mean inclusive time is below this";
    trace: bool = switch("TAU_TRACE", "trace", SWITCH, "off")
        "Also record when each call starts and ends, for a timeline";
    trace_directory: PathBuf = path("TRACEDIR", "trace-dir", "DIR", "")
        "Where the trace goes, if not beside the profile";
    trace_timers: Vec<String> = patterns("RANKPROF_TRACE_TIMERS", "trace-timers", "PATTERN,...", "")
        "Trace only the timers with these names, in which * stands for any text";
    trace_bytes: u64 = megabytes("RANKPROF_TRACE_LIMIT", "trace-limit", "MEGABYTES", "4000")
        "The most that the job's trace may take on disk, in equal shares for the ranks";
    select_file: PathBuf = path("TAU_SELECT_FILE", "select", "FILE", "")
        "Measure the functions that this select file chooses, in place of the one of the build";
    sampling: bool = switch("TAU_SAMPLING", "sample", SWITCH, "off")
        "Find the hot functions and lines by interrupting each thread";
    sample_nanoseconds: u64 = period("TAU_EBS_PERIOD", "sample-period", "MICROSECONDS", "10000")
        "A thread's processor time from one sample to the next";
    sample_resolution: Resolution = resolution("TAU_EBS_RESOLUTION", "sample-resolution", "line|function|file", "line")
        "What a row of samples stands for";
    metadata: Vec<(String, String)> = pairs("TAU_METADATA", "metadata", "KEY=VALUE:...", "")
        "Add your own entries to the profile's metadata";
    verbose: bool = switch("TAU_VERBOSE", "verbose", SWITCH, "off")
        "Have each rank say what it detected and how it writes";
}

impl Settings {
    /// Whether anything is to be measured.
    pub fn wants_profile(&self) -> bool {
        self.profile && self.format != Format::None
    }
}

/// TAU's settings that have no effect here. A name that ends in `_` stands for all that start so.
pub(crate) const IGNORED: &[&str] = &[
    "TAU_COMPENSATE",
    "TAU_EBS_",
    "TAU_PLUGINS",
    "TAU_SUMMARY",
    "TAU_TRACE_FORMAT",
    "TAU_TRACK_HEAP",
    "TAU_TRACK_MEMORY_FOOTPRINT",
    "TAU_TRACK_SIGNALS",
];

/// Variables that deserve no warning: build options, and what sites' TAU modules set.
pub(crate) const HARMLESS: &[&str] = &[
    "RANKPROF_CC",
    "RANKPROF_CXX",
    "RANKPROF_FC",
    crate::LAUNCHED_PROCESS,
    crate::INSIDE_RANK,
    "RANKPROF_OPTIONS",
    "RANKPROF_TEST_",
    "TAU_ARCH",
    "TAU_BIN",
    "TAU_CONF",
    "TAU_DIR",
    "TAU_HOME",
    "TAU_INC",
    "TAU_LIB",
    "TAU_MAKEFILE",
    "TAU_OPTIONS",
    "TAU_PLUGINS_PATH",
    "TAU_ROOT",
    "TAU_ROOT_DIR",
    "TAU_STAT_PRECOMPUTE",
    "TAU_VERSION",
];

/// The settings as the Markdown table in `docs/settings.md`.
pub fn reference_table() -> String {
    let mut table =
        "| Variable | Flag | Value | Default | Effect |\n|---|---|---|---|---|\n".to_owned();
    for setting in SETTINGS {
        let Description {
            name,
            flag,
            default,
            help,
            ..
        } = setting;
        let value = setting.value.replace('|', ", ");
        table += &format!("| `{name}` | `--{flag}` | {value} | {default} | {help}. |\n");
    }
    table
}
