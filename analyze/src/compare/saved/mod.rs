//! Baseline files: several runs, reduced to what a check needs, as text that is fit to commit.

mod format;
mod read;
mod write;

use std::path::Path;

use anyhow::Result;

pub use self::write::{BASELINE, SMALL, Smallness, write};
use super::Sample;
use crate::load::Selection;

/// The run of a profile, or the runs of a baseline file.
pub fn read_runs(input: &Path, selection: &Selection) -> Result<Vec<Sample>> {
    match read::is_baseline_file(input) {
        true => read::read(input, selection),
        false => Ok(vec![Sample::read_strictly(input, selection)?]),
    }
}

/// The selection, as the options that give it.
fn only(selection: &Selection) -> Option<String> {
    let options = [
        selection.rank.map(|rank| format!("--rank {rank}")),
        selection.thread.map(|thread| format!("--thread {thread}")),
        (selection.under.as_ref()).map(|timer| format!("--under {timer}")),
    ];
    (options.into_iter().flatten()).reduce(|all, next| format!("{all} {next}"))
}
