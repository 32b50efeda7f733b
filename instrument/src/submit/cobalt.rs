//! Cobalt's `qsub`. On a Blue Gene/Q it starts a program's ranks itself, and elsewhere it runs a script.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::Job;
use super::submission::Submission;
use crate::cache;

/// Each has that many ranks on a node.
pub const MODES: [&str; 7] = ["c1", "c2", "c4", "c8", "c16", "c32", "c64"];

/// Cobalt replaces these in a value, and nothing protects them.
const REPLACED: [&str; 4] = ["$jobid", "$COBALT_JOBID", "<<*COL*>>", "<<*EQL*>>"];

pub fn submission(job: &Job) -> Result<Submission> {
    let (asked, mode) = (&job.asked, blue_gene_mode(job)?);
    let has_time =
        (job.scheduler_flags()).any(|it| it.starts_with("-t") || it.starts_with("--time"));
    ensure!(
        asked.time.is_some() || has_time || asked.script,
        "Cobalt needs a time limit; give --time"
    );
    ensure!(
        !asked.script || asked.ranks_per_node.is_none(),
        "Cobalt gives a script whole nodes; set the ranks per node where the script starts them"
    );
    let mut qsub = Submission::new("qsub");
    qsub.flag("-t", asked.time.map(|time| time.minutes()));
    qsub.flag("-n", asked.nodes);
    qsub.flag("--mode", Some(mode.as_deref().unwrap_or("script")));
    qsub.flag("-A", asked.account.as_ref());
    qsub.flag("-q", asked.queue.as_ref());
    qsub.flag("-M", asked.mail.as_ref());
    if mode.is_some() {
        qsub.flag(
            "--env",
            Some(variable_list(job)?).filter(|list| !list.is_empty()),
        );
        qsub.command.args(job.scheduler_flags());
        qsub.command.arg(without_spaces(job, &job.program)?);
        for argument in job.arguments() {
            ensure!(
                argument != "--env" && argument != "--en",
                "Cobalt cannot carry the argument {argument:?}: it takes it for its own flag; join it to its value with ="
            );
            qsub.command.arg(argument);
        }
    } else {
        // It reads the script only when the job starts, so another job's must not replace it.
        let text = job.script()?.text();
        let file = (job.directory).join(format!("rankprof-job-{}.sh", cache::digest([&text[..]])));
        qsub.command.args(job.scheduler_flags());
        qsub.command.arg(without_spaces(job, &file)?);
        (qsub.script, qsub.file) = (Some(text), Some(file));
    }
    for word in qsub.command.get_args() {
        plain_text(word).with_context(|| format!("Cobalt cannot carry {word:?}"))?;
    }
    Ok(qsub)
}

fn blue_gene_mode(job: &Job) -> Result<Option<String>> {
    let asked = &job.asked;
    let by_ranks = job.ranks_per_node().map(|ranks| format!("c{ranks}"));
    if let Some(mode) = &asked.mode {
        ensure!(
            asked.ranks_per_node.is_none() || by_ranks == asked.mode,
            "--mode {mode} and --ranks-per-node disagree; give one of them"
        );
        return Ok(Some(mode.clone()));
    }
    if asked.script || asked.launcher.is_some() || which::which("runjob").is_err() {
        return Ok(None);
    }
    let mode = by_ranks.filter(|mode| MODES.contains(&mode.as_str()));
    Ok(Some(mode.context(
        "a Blue Gene/Q runs 1, 2, 4, 8, 16, 32 or 64 ranks on a node",
    )?))
}

/// `A=1:B=x\:y`. A backslash protects a colon or an equals sign, and is itself ordinary before anything else.
fn variable_list(job: &Job) -> Result<String> {
    let mut entries = Vec::new();
    for (name, value) in &job.variables.0 {
        let refusal = || format!("Cobalt cannot carry the value of {name}");
        let value = escaped(value).with_context(refusal)?;
        entries.push(format!("{name}={value}"));
    }
    Ok(entries.join(":"))
}

fn escaped(value: &OsStr) -> Result<String> {
    let value = plain_text(value)?;
    if let Some(word) = REPLACED.iter().find(|&word| value.contains(word)) {
        bail!("it would replace the {word} in it");
    }
    ensure!(
        !value.ends_with('\\'),
        "the backslash at its end would join it to the next variable"
    );
    Ok(value.replace(':', r"\:").replace('=', r"\="))
}

/// A request travels as XML between programs in Python 2.
fn plain_text(word: &OsStr) -> Result<&str> {
    let is_plain = |c: char| c.is_ascii_graphic() || " \t\n".contains(c);
    (word.to_str().filter(|text| text.chars().all(is_plain)))
        .context("only printable ASCII, tabs and line breaks are safe in its requests")
}

/// Cobalt drops the spaces from a command's path before it adds the working directory.
fn without_spaces(job: &Job, path: &Path) -> Result<OsString> {
    let relative = path.strip_prefix(&job.directory).ok();
    let spellings = [
        Some(PathBuf::from(path)),
        relative.map(|it| Path::new(".").join(it)),
    ];
    let mut spellings = spellings.into_iter().flatten().map(PathBuf::into_os_string);
    (spellings.find(|path| !path.as_encoded_bytes().contains(&b' '))).with_context(|| {
        format!(
            "Cobalt cannot carry {path:?}: it drops the spaces from a program's path; rename it"
        )
    })
}
