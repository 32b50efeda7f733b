//! The `qsub` of OpenPBS, PBS Professional and Torque.

use anyhow::{Result, bail, ensure};

use super::submission::Submission;
use super::{Job, Scheduler};
use crate::process;

pub fn submission(job: &Job) -> Result<Submission> {
    let (asked, script) = (&job.asked, job.script()?);
    let is_torque = job.scheduler == Scheduler::Torque;
    let mut qsub = Submission::new("qsub");
    let is_named = job.mentions(&script, |word| word.starts_with("-N"));
    // Torque's manual allows 15 characters.
    let name = format!("{:.1$}", job.name(), if is_torque { 15 } else { 200 });
    qsub.flag("-N", (!is_named).then_some(name));

    // A resource that is on the command line twice is sent to the server twice.
    let has_own = |resource| job.scheduler_flags().any(|word| word.contains(resource));
    match (asked.nodes, job.ranks_per_node()) {
        _ if has_own("select=") || has_own("nodes=") => {}
        (Some(nodes), Some(ranks)) if is_torque => {
            qsub.flag("-l", Some(format!("nodes={nodes}:ppn={ranks}")));
        }
        (Some(nodes), Some(ranks)) => {
            let chunks = format!("select={nodes}:ncpus={ranks}:mpiprocs={ranks}");
            qsub.flag("-l", Some(chunks));
            // Otherwise several chunks may share a node.
            let is_placed = job.mentions(&script, |word| word.contains("place="));
            qsub.flag("-l", (!is_placed).then_some("place=scatter"));
        }
        (None, None) => {}
        _ => bail!(
            "{} takes nodes and ranks as one request, which replaces the script's; give both --nodes and --ranks-per-node",
            job.scheduler
        ),
    }
    let time = asked.time.filter(|_| !has_own("walltime="));
    qsub.flag("-l", time.map(|time| format!("walltime={time}")));
    qsub.flag("-A", asked.account.as_ref());
    qsub.flag("-q", asked.queue.as_ref());
    qsub.flag("-M", asked.mail.as_ref());
    let has_events = job.mentions(&script, |word| word.starts_with("-m"));
    let events = asked.mail.as_ref().filter(|_| !has_events);
    qsub.flag("-m", events.map(|_| "abe"));
    if is_torque {
        for word in qsub.command.get_args() {
            ensure!(
                process::quoted_bytes([word])? == word.as_encoded_bytes(),
                "Torque cannot carry {word:?}: it passes its flags unquoted through a shell to a site's filter"
            );
        }
    }
    qsub.command.args(job.scheduler_flags());
    qsub.script = Some(script.text());
    Ok(qsub)
}
