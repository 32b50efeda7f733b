//! `analyze check` and `analyze history`, on runs whose truth is known.

mod baseline_file;
mod blame;
mod history;
mod program;
mod reports;
mod rules;
mod running;
mod silence;
mod verdicts;
