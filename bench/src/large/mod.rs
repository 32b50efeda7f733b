//! Time and memory to pack, view and convert large profiles, beside ParaProf.

pub mod generate;

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;

use self::generate::Shape;
use crate::report::{self, Median};
use crate::workshop::{self, Workshop};

const COLUMNS: [&str; 5] = ["", "s", "MB of memory", "MB written", "times as fast"];
const CFD_RUN: Shape = Shape {
    ranks: 65_536,
    paths: 0,
    metadata: 30,
    histograms: false,
};

/// Runs commands in one scratch directory, and prints a row for each.
struct Session<'a> {
    workshop: &'a Workshop,
    analyze: String,
    directory: tempfile::TempDir,
}

impl<'a> Session<'a> {
    fn new(workshop: &'a Workshop, title: &str, shape: Shape) -> Result<Self> {
        let directory = tempfile::tempdir()?;
        let profile = directory.path().join("run.xml");
        shape.write(&profile)?;
        // Or the kernel would write it back while a command is being timed.
        fs::File::open(&profile)?.sync_all()?;
        let size = megabytes(&profile)?;
        report::heading(&format!("{title}, {size:.0} MB of XML"), &COLUMNS);
        Ok(Self {
            workshop,
            analyze: Workshop::ours("analyze")?,
            directory,
        })
    }

    /// Seconds and peak megabytes.
    fn run(&self, program: &str, arguments: &str) -> Result<(f64, f64)> {
        let mut command = Command::new("time");
        command.args(["--format=result %M", "--output=/dev/stdout", program]);
        command.args(arguments.split(' '));
        let timed = workshop::run(command.current_dir(&self.directory))?;
        let [kibibytes] = timed.result()?;
        Ok((timed.milliseconds / 1e3, kibibytes * 1024.0 / 1e6))
    }

    /// Gives the median time. The last argument names what is written, if anything.
    fn row(&self, name: &str, arguments: &str, repeats: usize, peer: Option<f64>) -> Result<f64> {
        let program = if name == "analyze" {
            &self.analyze
        } else {
            name
        };
        let mut words = arguments.split(' ');
        let output = words.find(|&word| word == "-o" || word == "--pack" || word == "--html");
        let output = output.and(words.next());
        let output = output.map(|name| self.directory.path().join(name));
        let mut runs = Vec::new();
        for _ in 0..repeats {
            match &output {
                Some(path) if path.is_dir() => fs::remove_dir_all(path)?,
                Some(path) if path.exists() => fs::remove_file(path)?,
                _ => {}
            }
            runs.push(self.run(program, arguments)?);
        }
        let seconds = Median::of(runs.iter().map(|run| run.0)).value;
        let memory = runs.iter().map(|run| run.1).fold(0.0, f64::max);
        let written = output
            .filter(|path| path.is_file())
            .map(|path| megabytes(&path));
        let cells = [
            format!("{seconds:.2}"),
            format!("{memory:.0}"),
            written
                .transpose()?
                .map_or(String::new(), |size| format!("{size:.1}")),
            peer.map_or(String::new(), |peer| format!("{:.1}", peer / seconds)),
        ];
        report::row(&format!("`{name} {arguments}`"), cells);
        Ok(seconds)
    }

    fn ours(&self, arguments: &str, peer: Option<f64>) -> Result<()> {
        self.row("analyze", arguments, 3, peer).map(drop)
    }

    fn paraprof(&self, arguments: &str) -> Result<Option<f64>> {
        let is_there = self.workshop.has_peer("paraprof");
        let timed = is_there.then(|| self.row("paraprof", arguments, 1, None));
        timed.transpose()
    }

    fn pack_beside_paraprof(&self, input: &str) -> Result<Option<f64>> {
        let peer = self.paraprof(&format!("--pack theirs.ppk {input}"))?;
        self.ours(&format!("pack {input} -o run.parquet"), peer)?;
        Ok(peer)
    }
}

fn megabytes(file: &Path) -> Result<f64> {
    Ok(fs::metadata(file)?.len() as f64 / 1e6)
}

pub fn cfd_run(workshop: &Workshop) -> Result<()> {
    let session = Session::new(workshop, "65,536 ranks", CFD_RUN)?;
    let peer = session.pack_beside_paraprof("run.xml")?;
    for view in [
        "",
        " --rank 40960",
        " --timer kernel_150_",
        " --html run.html",
    ] {
        session.ours(&format!("view run.parquet{view}"), None)?;
    }
    session.ours("plot run.parquet -o plots", None)?;
    session.ours("diff run.parquet run.parquet", None)?;
    session.ours("view run.xml", None)?;
    session.ours("pack run.xml -o ours.ppk", peer)?;
    session.ours("pack ours.ppk -o run.parquet", None)
}

pub fn other_shapes(workshop: &Workshop) -> Result<()> {
    let ranks = |ranks| Shape { ranks, ..CFD_RUN };
    let shape = Shape {
        paths: 100_000,
        ..ranks(64)
    };
    let session = Session::new(workshop, "100,000 call paths on 64 ranks", shape)?;
    session.pack_beside_paraprof("run.xml")?;
    session.ours("view run.parquet", None)?;
    session.ours("view run.parquet --show tree", None)?;

    let shape = Shape {
        metadata: 100,
        ..ranks(6_667)
    };
    let session = Session::new(workshop, "6,667 ranks with 100 metadata entries", shape)?;
    session.pack_beside_paraprof("run.xml")?;
    session.run("gzip", "--keep --fast run.xml")?;
    session.pack_beside_paraprof("run.xml.gz")?;
    session.ours("pack run.xml -o ours.ppk", None)?;
    session.pack_beside_paraprof("ours.ppk")?;
    session.ours("export run.parquet --format text -o text", None)?;
    session.pack_beside_paraprof("text")?;

    let shape = Shape {
        histograms: true,
        ..ranks(16_384)
    };
    let session = Session::new(workshop, "16,384 ranks with histograms of calls", shape)?;
    session.ours("pack run.xml -o run.parquet", None)
}

pub fn ten_times(workshop: &Workshop) -> Result<()> {
    let shape = Shape {
        ranks: 655_360,
        ..CFD_RUN
    };
    let session = Session::new(workshop, "655,360 ranks", shape)?;
    session.row("analyze", "pack run.xml -o run.parquet", 1, None)?;
    session.ours("view run.parquet", None)
}
