//! Opens a profile, with a progress bar for long work on a terminal.

use std::io::{self, IsTerminal};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use rankprof_profile::input::Input;

use crate::printable;

/// Shorter work needs no bar.
const PATIENCE: Duration = Duration::from_millis(400);
const STEPS: u64 = 1000;

/// What to do with a damaged profile.
#[derive(Clone, Copy, Debug, Default, clap::Args)]
pub struct Damage {
    /// Take the whole ranks of a damaged profile, and mark the result as partial
    #[arg(long)]
    pub recover: bool,
}

pub fn open(path: &Path, damage: Damage) -> Result<Input> {
    let mut input = rankprof_pack::open(path)?;
    if damage.recover {
        input = input.recovering()?;
    }
    if io::stderr().is_terminal() {
        input.watch_progress(delayed_bar(input.path())?);
    }
    Ok(input)
}

/// The bar is cleared when the function is dropped.
fn delayed_bar(path: &Path) -> Result<impl FnMut(f64) + Send + use<>> {
    let style = ProgressStyle::with_template("{msg:.bold} {wide_bar} {percent:>3}% {eta} left")?;
    let name = path.file_name().unwrap_or(path.as_os_str());
    let name = printable(&name.to_string_lossy()).into_owned();
    let (start, mut bar) = (Instant::now(), None);
    Ok(move |fraction: f64| {
        if start.elapsed() < PATIENCE {
            return;
        }
        let bar = bar.get_or_insert_with(|| {
            let bar = ProgressBar::new(STEPS).with_style(style.clone());
            let bar = bar.with_message(name.clone());
            bar.with_finish(ProgressFinish::AndClear)
        });
        bar.set_position((fraction * STEPS as f64) as u64);
    })
}
