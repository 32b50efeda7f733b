//! Settles, outside MPI, whether every rank of the job is profiled.
//!
//! A collective call hangs if one rank does not make it, and a deadline would fail healthy jobs
//! with a late rank. So each rank signs a roll in the file system before `MPI_Init`, which no rank
//! leaves until all have entered it, and counts the signatures afterwards. The first to count fixes
//! the verdict with a symbolic link, which is atomic even on NFS. Every doubt gives a short count,
//! and a short count only means that the profile is merged through files.
//!
//! Ranks sign their host's roll, in memory. A complete host signs the job's roll once, so a job on
//! one host touches no shared file system.

use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, symlink};
use std::path::{Path, PathBuf};

use super::{Job, directory};
use crate::metadata;

const VERDICT: &str = "verdict";
const EVERYONE: &str = "everyone";
const NOT_EVERYONE: &str = "not-everyone";

pub struct RollCall {
    pub job: Job,
    /// This rank's signature on its host's roll, where the launcher says who shares the host.
    on_host: Option<Signature>,
    /// The host's signature on the job's roll, or else this rank's.
    on_job: Option<Signature>,
}

impl RollCall {
    pub fn sign(job: Job) -> Self {
        let host = metadata::host_name();
        let host_roll = || {
            let user = rustix::process::geteuid().as_raw();
            let memory =
                Some(PathBuf::from("/dev/shm")).filter(|path| directory::is_writable(path));
            let parent = memory.unwrap_or_else(std::env::temp_dir);
            parent.join(format!("rankprof-roll-{user}-{host}-{}", job.key))
        };
        let job_roll =
            || Some(directory::shared_scratch()?.join(format!(".rankprof-roll-{}", job.key)));
        Self::sign_in(job.clone(), &host, host_roll, job_roll)
    }

    fn sign_in(
        job: Job,
        host: &str,
        host_roll: impl FnOnce() -> PathBuf,
        job_roll: impl FnOnce() -> Option<PathBuf>,
    ) -> Self {
        let own_name = format!("rank-{}", job.rank);
        let (mut on_host, mut on_job) = (None, None);
        match job.ranks_on_host {
            _ if !job.has_launcher || job.size == Some(1) => {}
            None => {
                on_job = job_roll().and_then(|roll| Signature::new(roll, &own_name, 1).sign().ok())
            }
            Some(ranks) => {
                on_host = Signature::new(host_roll(), &own_name, 1).sign().ok();
                if job.size != Some(ranks) {
                    on_job = job_roll().map(|roll| Signature::new(roll, host, ranks));
                }
                if let (Some(rank), Some(host)) = (&on_host, &on_job)
                    && let Ok(_lock) = rank.lock()
                    && rank.verdict().is_none()
                    && rank.count() == ranks
                {
                    // A host that cannot sign leaves the count short.
                    let _ = host.clone().sign();
                }
                on_job = on_job.filter(|_| on_host.is_some());
            }
        }
        Self {
            job,
            on_host,
            on_job,
        }
    }

    /// After `MPI_Init`: whether all ranks signed. They all get the same answer. A rank that
    /// cannot talk to the others passes no size, and so does every other rank of its job.
    pub fn settle(mut self, world_size: Option<u32>) -> bool {
        let is_everyone = |roll: &Signature| Some(roll.count()) == world_size;
        let mut on_job = self.on_job.take();
        let mut ask_job = || {
            let signature = on_job.take().filter(Signature::is_signed)?;
            // Counting takes a listing of all hosts, which only the first few need.
            let verdict = (signature.verdict())
                .unwrap_or_else(|| signature.fix_verdict(is_everyone(&signature)));
            signature.withdraw();
            Some(verdict)
        };
        let verdict = match &self.on_host {
            None => ask_job().unwrap_or(false),
            Some(rank) => {
                // One rank asks for its whole host.
                let _lock = rank.lock();
                (rank.verdict()).unwrap_or_else(|| {
                    rank.fix_verdict(ask_job().unwrap_or_else(|| is_everyone(rank)))
                })
            }
        };
        verdict || world_size == Some(1)
    }
}

impl Drop for RollCall {
    fn drop(&mut self) {
        self.on_host
            .iter()
            .chain(&self.on_job)
            .for_each(Signature::withdraw);
    }
}

/// A file in a roll's directory. Its name ends in the number of ranks that it stands for.
#[derive(Clone)]
struct Signature {
    roll: PathBuf,
    file: PathBuf,
}

impl Signature {
    fn new(roll: PathBuf, name: &str, ranks: u32) -> Self {
        let file = roll.join(format!("{name}.{ranks}"));
        crate::watcher::clear_after_death(&roll);
        Self { roll, file }
    }

    fn sign(self) -> io::Result<Self> {
        match DirBuilder::new().mode(0o700).create(&self.roll) {
            Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error),
            _ => {}
        }
        let status = self.roll.symlink_metadata()?;
        if !status.is_dir() || status.uid() != rustix::process::geteuid().as_raw() {
            return Err(ErrorKind::PermissionDenied.into());
        }
        File::create(&self.file)?;
        Ok(self)
    }

    fn is_signed(&self) -> bool {
        self.file.exists()
    }

    fn lock(&self) -> io::Result<File> {
        let roll = File::open(&self.roll)?;
        rustix::io::retry_on_intr(|| {
            rustix::fs::flock(&roll, rustix::fs::FlockOperation::LockExclusive)
        })?;
        Ok(roll)
    }

    /// The number of ranks behind each signature on the roll.
    fn signatures(&self) -> impl Iterator<Item = u32> {
        let entries = fs::read_dir(&self.roll).into_iter().flatten().flatten();
        entries.filter_map(|entry| {
            Path::new(&entry.file_name())
                .extension()?
                .to_str()?
                .parse()
                .ok()
        })
    }

    fn count(&self) -> u32 {
        self.signatures().fold(0, u32::saturating_add)
    }

    fn verdict(&self) -> Option<bool> {
        Some(fs::read_link(self.roll.join(VERDICT)).ok()? == Path::new(EVERYONE))
    }

    /// Proposes a verdict, and gives the one that was proposed first.
    fn fix_verdict(&self, is_everyone: bool) -> bool {
        let proposal = if is_everyone { EVERYONE } else { NOT_EVERYONE };
        let _ = symlink(proposal, self.roll.join(VERDICT));
        self.verdict().unwrap_or(is_everyone)
    }

    /// The last to withdraw clears up. Until then the verdict stays, as somebody has yet to read it.
    fn withdraw(&self) {
        if fs::remove_file(&self.file).is_ok() && self.signatures().next().is_none() {
            let _ = fs::remove_file(self.roll.join(VERDICT));
            let _ = fs::remove_dir(&self.roll);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::*;

    /// The verdicts of the profiled ranks of a job of 3 hosts with 4 ranks each.
    fn verdicts(absent: Option<u32>, knows_hosts: bool, init_waits: bool) -> Vec<bool> {
        let scratch = tempfile::tempdir().unwrap();
        let ranks: Vec<u32> = (0..12).filter(|&rank| Some(rank) != absent).collect();
        let init = Barrier::new(if init_waits { ranks.len() } else { 1 });
        let run_rank = |rank| {
            let job = Job {
                key: String::new(),
                rank,
                size: Some(12),
                ranks_on_host: knows_hosts.then_some(4),
                has_launcher: true,
                is_spawned: false,
            };
            let (host, root) = (format!("host.{}", rank / 4), scratch.path());
            let roll_call =
                RollCall::sign_in(job, &host, || root.join(&host), || Some(root.join("job")));
            init.wait();
            roll_call.settle(Some(12))
        };
        let verdicts = std::thread::scope(|scope| {
            let running: Vec<_> = ranks
                .iter()
                .map(|&rank| scope.spawn(move || run_rank(rank)))
                .collect();
            running
                .into_iter()
                .map(|rank| rank.join().unwrap())
                .collect()
        });
        if init_waits {
            assert_eq!(
                fs::read_dir(&scratch).unwrap().count(),
                0,
                "files were left"
            );
        }
        verdicts
    }

    #[test]
    fn all_ranks_learn_whether_one_is_missing() {
        for knows_hosts in [true, false].repeat(20) {
            assert_eq!(verdicts(None, knows_hosts, true), [true; 12]);
            assert_eq!(verdicts(Some(5), knows_hosts, true), [false; 11]);
        }
    }

    #[test]
    fn ranks_agree_even_where_init_does_not_wait() {
        for knows_hosts in [true, false].repeat(100) {
            let verdicts = verdicts(None, knows_hosts, false);
            assert_eq!(verdicts, [verdicts[0]; 12]);
        }
    }
}
