//! Slurm's `sbatch`.

use anyhow::{Result, ensure};

use super::Job;
use super::submission::Submission;

/// The first commands of a job. Without the first, `srun` inherits an `--export` of `sbatch`'s and
/// drops what the script sets. The rest tells the watchers when to write ahead of the time limit, at
/// which Slurm may kill them first; 22.05 does not set that variable.
pub const PRELUDE: &str = r#"export SLURM_EXPORT_ENV=ALL
rankprof_end=$(SLURM_TIME_FORMAT=%s squeue -h -j "$SLURM_JOB_ID" -o '%A %e' 2>/dev/null |
    grep -x "$SLURM_JOB_ID [0-9][0-9]*") && export SLURM_JOB_END_TIME="${rankprof_end#* }"
"#;

pub fn submission(job: &Job) -> Result<Submission> {
    let (asked, script) = (&job.asked, job.script()?);
    let is_named = job.mentions(&script, |word| {
        word.starts_with("-J") || word.starts_with("--job")
    });
    ensure!(
        !job.scheduler_flags().any(|word| word.starts_with("--wrap")),
        "--wrap would take the place of the job; name the program after the flags"
    );
    let mut sbatch = Submission::new("sbatch");
    sbatch.flag("--job-name=", (!is_named).then(|| job.name()));
    sbatch.flag("--nodes=", asked.nodes);
    sbatch.flag("--ntasks-per-node=", job.ranks_per_node());
    sbatch.flag("--time=", asked.time);
    sbatch.flag("--account=", asked.account.as_ref());
    sbatch.flag("--partition=", asked.queue.as_ref());
    sbatch.flag("--mail-user=", asked.mail.as_ref());
    let has_events = job.mentions(&script, |word| word.starts_with("--mail-type"));
    let events = asked.mail.as_ref().filter(|_| !has_events);
    sbatch.flag("--mail-type=", events.map(|_| "BEGIN,END,FAIL"));
    sbatch.command.args(job.scheduler_flags());
    sbatch.script = Some(script.text());
    Ok(sbatch)
}
