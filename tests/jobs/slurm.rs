//! Jobs under a real Slurm, which each test starts for itself.

use std::fs::{self, File};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::Duration;

use rankprof_profile::{input::Input, names::INCOMPLETE};
use rankprof_tests::{Family, Measured, Mpi, Run, Sandbox, has, repository, skip, test_with};
use tempfile::TempDir;

use crate::submitting::{add_awkward, assert_awkward};

test_with!(both: programs_and_scripts_run);

const NAMESPACES: [&str; 5] = ["--pid", "--fork", "--kill-child", "--mount-proc", "--uts"];
const FREEZER: &str = "/sys/fs/cgroup/freezer";

/// How Slurm finds a job's processes.
#[derive(Clone, Copy, PartialEq)]
enum Tracking {
    Parents,
    Cgroup,
}

struct Cluster {
    directory: TempDir,
    cgroup: Option<PathBuf>,
    /// Every daemon and job ends when its input is closed, even if this test is killed.
    keeper: Child,
}

impl Cluster {
    fn start(tracking: Tracking) -> Option<Self> {
        let trial = Command::new("unshare")
            .args(NAMESPACES)
            .arg("true")
            .output();
        if !trial.is_ok_and(|it| it.status.success()) {
            skip("making namespaces needs root");
            return None;
        }
        ["munged", "slurmctld", "slurmd", "sbatch"]
            .into_iter()
            .all(has)
            .then_some(())?;
        let directory = tempfile::Builder::new()
            .prefix("rankprof-slurm-")
            .tempdir()
            .unwrap();
        let cgroup = Path::new(FREEZER).join(directory.path().file_name().unwrap());
        let cgroup = (tracking == Tracking::Cgroup).then_some(cgroup);
        if cgroup
            .as_ref()
            .is_some_and(|path| fs::create_dir(path).is_err())
        {
            skip("the freezer of cgroups version 1 is missing or read-only");
            return None;
        }
        let sockets = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let ports = sockets.map(|socket| socket.local_addr().unwrap().port().to_string());
        let log = File::create(directory.path().join("log")).unwrap();
        let mut keeper = Command::new("unshare");
        keeper
            .args(NAMESPACES)
            .arg(repository("tests/programs/slurm_cluster.sh"));
        keeper.arg(directory.path()).args(ports).args(&cgroup);
        keeper
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(log);
        let keeper = keeper.spawn().unwrap();
        let cluster = Self {
            directory,
            cgroup,
            keeper,
        };
        cluster.wait_until("Slurm starts", || {
            cluster.log().contains("slurmd started on")
        });
        cluster.wait_until("the node is up", || {
            cluster.ask("sinfo -h -o %T") == "idle\n"
        });
        Some(cluster)
    }

    fn log(&self) -> String {
        fs::read_to_string(self.directory.path().join("log")).unwrap()
    }

    fn connect(&self, command: &mut Command) {
        // Those of a developer who works on a real cluster.
        let names = std::env::vars().map(|(name, _)| name);
        for name in names.filter(|it| {
            ["SLURM_", "SBATCH_", "SQUEUE_"]
                .iter()
                .any(|start| it.starts_with(start))
        }) {
            command.env_remove(name);
        }
        command.env("SLURM_CONF", self.directory.path().join("slurm.conf"));
    }

    fn ask(&self, question: &str) -> String {
        let mut command = Command::new("timeout");
        self.connect(command.arg("60").args(question.split(' ')));
        String::from_utf8(command.output().unwrap().stdout).unwrap()
    }

    #[track_caller]
    fn wait_until(&self, what: &str, is_so: impl Fn() -> bool) {
        let has_happened = (0..600).any(|_| {
            sleep(Duration::from_millis(200));
            is_so()
        });
        assert!(has_happened, "waited in vain until {what}:\n{}", self.log());
    }

    /// Submits a job from a new directory of the sandbox.
    fn submit(&self, sandbox: &Sandbox, name: &str, complete: impl FnOnce(&mut Run)) -> Job {
        let directory = sandbox.path(name);
        fs::create_dir(&directory).unwrap();
        let mut submit = sandbox.command("instrument");
        self.connect(submit.0.current_dir(&directory));
        complete(submit.args(&["submit", "--ranks-per-node=2"]));
        let answer = submit.succeeds().stdout;
        let id = answer.trim().strip_prefix("Submitted batch job ").unwrap();
        Job {
            id: id.to_owned(),
            directory,
        }
    }

    /// Waits for a job's end, and gives what Slurm knows of it.
    #[track_caller]
    fn assert_ends(&self, job: &Job, state: &str) -> String {
        let Job { id, directory } = job;
        self.wait_until("the job ends", || {
            self.ask(&format!("squeue -h -j {id}")).is_empty()
        });
        let record = self.ask(&format!("scontrol show job {id}"));
        let output = fs::read_to_string(directory.join(format!("slurm-{id}.out")));
        assert!(
            record.contains(&format!("JobState={state} ")),
            "{record}{output:?}"
        );
        record
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.keeper.wait().unwrap();
        if let Some(cgroup) = &self.cgroup {
            let mut find = Command::new("find");
            find.arg(cgroup)
                .args(["-depth", "-type", "d", "-delete"])
                .status()
                .unwrap();
        }
    }
}

struct Job {
    id: String,
    directory: PathBuf,
}

fn srun(sandbox: &Sandbox) -> &'static str {
    match sandbox.mpi.family {
        Family::OpenMpi => "srun --mpi=pmix",
        Family::Mpich => "srun --mpi=pmi2",
    }
}

fn programs_and_scripts_run(sandbox: &Sandbox) {
    let Some(cluster) = Cluster::start(Tracking::Parents) else {
        return;
    };
    let (program, srun) = (sandbox.compile("batch_job.c", &[]), srun(sandbox));
    let directives = "#SBATCH --job-name=mine --partition=second\n#SBATCH --export=NONE";
    let variables = sandbox.mpi.environment().into_iter();
    let exports: String = variables
        .map(|(name, value)| format!("export {name}={value}\n"))
        .collect();
    sandbox.write(
        "job.sh",
        format!("#!/bin/bash\n{directives}\n{exports}{srun} {program} \"$@\"\n"),
    );

    let request = [
        "-N1",
        "-t1h30m",
        "-Aproject",
        "-qsecond",
        "-Mme@localhost",
        "--scheduler-flags=--comment 'a, b' --export=ALL,OWN=1",
        &program,
    ];
    let cases = [
        (
            "it's $a, b",
            &request[..],
            "TimeLimit=01:30:00|Account=project|Partition=second|MailUser=me@localhost|Comment=a, b",
        ),
        (
            "srun",
            &["--launcher", srun, &program],
            "JobName=batch_job|NumTasks=2",
        ),
        (
            "script",
            &["--script", "../job.sh"],
            "JobName=mine|Partition=second",
        ),
    ];
    for (name, command, facts) in cases {
        let job = cluster.submit(sandbox, name, |submit| _ = add_awkward(submit, command));
        let record = cluster.assert_ends(&job, "COMPLETED");
        facts
            .split('|')
            .for_each(|fact| assert!(record.contains(fact), "{record}"));
        assert_awkward(&job.directory, 2);
        let output = format!("slurm-{}.out", job.id);
        let files = [
            "cmdline.0",
            "cmdline.1",
            "environ.0",
            "environ.1",
            &output,
            "tauprofile.xml",
        ];
        assert_eq!(sandbox.list(name), files);
        let output = fs::read_to_string(job.directory.join(output)).unwrap();
        assert_eq!(output.matches("over MPI").count(), 2, "{output}");
    }
}

#[test]
fn time_limit_with_tracking_by_parents() {
    jobs_reach_their_time_limit(Tracking::Parents);
}

#[test]
fn time_limit_with_tracking_by_cgroup() {
    jobs_reach_their_time_limit(Tracking::Cgroup);
}

/// Slurm looks at time limits twice a minute, so all the jobs wait together. In a cgroup it may
/// kill the watcher along with the ranks, so there the profile must be on disk beforehand.
fn jobs_reach_their_time_limit(tracking: Tracking) {
    let sandboxes = [Mpi::openmpi(), Mpi::mpich()].map(|mpi| Sandbox::new(mpi.unwrap()));
    let programs = (sandboxes.each_ref()).map(|sandbox| sandbox.compile("batch_job.c", &[]));
    let Some(cluster) = Cluster::start(tracking) else {
        return;
    };
    let is_in_cgroup = tracking == Tracking::Cgroup;
    // The regular checkpoints come too late to help.
    let limit = [
        "--checkpoint=1e6",
        if is_in_cgroup { "-t1" } else { "-t10" },
    ];
    let mut jobs = Vec::new();
    for (sandbox, program) in sandboxes.iter().zip(&programs) {
        for (name, flags) in [
            ("mpiexec", &[][..]),
            ("srun", &["--launcher", srun(sandbox)]),
        ] {
            jobs.push(cluster.submit(sandbox, name, |submit| {
                submit
                    .args(flags)
                    .args(&limit)
                    .args(&["--env=STAY=1", program]);
            }));
        }
    }
    for Job { id, directory } in &jobs {
        let has_started = |rank| directory.join(format!("cmdline.{rank}")).exists();
        cluster.wait_until("the ranks start", || (0..2).all(has_started));
        if is_in_cgroup {
            cluster.wait_until("there is a profile", || Input::open(directory).is_ok());
            assert_eq!(
                cluster.ask(&format!("squeue -h -o %T -j {id}")),
                "RUNNING\n"
            );
        }
        cluster.ask(&format!("scontrol update JobId={id} EndTime=now+1"));
    }
    for job in &jobs {
        cluster.assert_ends(job, "TIMEOUT");
        let measured = Measured::read(&job.directory);
        assert_eq!(measured.ranks(), [0, 1]);
        for rank in 0..2 {
            assert_eq!(measured.calls(rank)["MPI_Barrier()"], 1);
            let reason = measured.metadata(rank, INCOMPLETE).unwrap();
            assert!(is_in_cgroup || reason.contains("killed by SIG"), "{reason}");
        }
    }
}
