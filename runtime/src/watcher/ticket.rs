//! What the watcher must know about a rank besides its arena.

use std::ffi::OsString;
use std::time::{Duration, SystemTime};

use rankprof_settings::Settings;
use serde::{Deserialize, Serialize};

use crate::output::{Destination, Job};
use crate::process::{SETTINGS, START};

#[derive(Clone, Serialize, Deserialize)]
pub struct Ticket {
    pub job: Job,
    /// Whether `MPI_Init` has returned. A helper that a rank runs inherits its number, but not this.
    pub has_mpi: bool,
    pub started: SystemTime,
    /// Zero for no checkpoints.
    pub interval: Duration,
    pub is_sampled: bool,
    /// Not as paths, which serde refuses unless they are UTF-8.
    directories: Vec<OsString>,
    merged_name: Option<String>,
    call_paths: bool,
    call_path_depth: usize,
}

impl Ticket {
    pub fn of(job: &Job, has_mpi: bool) -> Self {
        let settings = &SETTINGS.settings;
        // Nodes must agree on it, and nobody can ask a dead rank where it has gone since.
        let destination = Destination::seen_from(START.directory.clone(), job);
        Self {
            job: job.clone(),
            has_mpi,
            started: START.time,
            interval: settings.checkpoint,
            is_sampled: settings.sampling,
            directories: destination
                .directories
                .into_iter()
                .map(Into::into)
                .collect(),
            merged_name: destination.merged_name,
            call_paths: settings.call_paths,
            call_path_depth: settings.call_path_depth,
        }
    }

    pub fn destination(&self) -> Destination {
        Destination {
            job_key: self.job.key.clone(),
            directories: self.directories.iter().map(Into::into).collect(),
            merged_name: self.merged_name.clone(),
        }
    }

    /// Those that shape a snapshot.
    pub fn settings(&self) -> Settings {
        Settings {
            call_paths: self.call_paths,
            call_path_depth: self.call_path_depth,
            ..Settings::default()
        }
    }
}
