//! Time to view a small profile.

use anyhow::Result;

use crate::profiler::Profiler;
use crate::report::{self, Median};
use crate::workshop::{self, Workshop};

pub fn run(workshop: &Workshop) -> Result<()> {
    report::heading(
        "The profile of a 2-rank job: median, and its 95% interval",
        &["", "ms"],
    );
    let rankprof = Profiler::rankprof()?;
    workshop.launch(
        &rankprof,
        2,
        &workshop.build("mpi_calls.c", &rankprof)?,
        &["split"],
    )?;

    let analyze = Workshop::ours("analyze")?;
    let mut commands = vec![
        (
            analyze.as_str(),
            "analyze",
            "pack tauprofile.xml -o run.parquet",
        ),
        (&analyze, "analyze", "view tauprofile.xml"),
        (&analyze, "analyze", "view run.parquet"),
    ];
    if workshop.has_peer("paraprof") {
        commands.push(("paraprof", "paraprof", "--pack run.ppk tauprofile.xml"));
        commands.push(("paraprof", "paraprof", "--oss -s run.ppk"));
    }
    for (program, name, arguments) in commands {
        let mut command = std::process::Command::new(program);
        command
            .args(arguments.split(' '))
            .current_dir(workshop.job_directory());
        let times = (0..21).map(|_| Ok(workshop::run(&mut command)?.milliseconds));
        let times = times.collect::<Result<Vec<_>>>()?;
        report::row(
            &format!("`{name} {arguments}`"),
            [Median::of(times).with_interval()],
        );
    }
    Ok(())
}
