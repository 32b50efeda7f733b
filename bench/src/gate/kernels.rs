//! The example kernels, built from a copy in which one function of each can do more work.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use crate::workshop::{Workshop, run};

const RUST_PLANT: &str = include_str!("../../programs/gate/plant.rs");
const CXX_PLANT: &str = include_str!("../../programs/gate/plant.hpp");

pub struct Kernel {
    pub name: &'static str,
    /// The function that holds about a fifth of the run.
    pub timer: &'static str,
    /// They end with the flag that sets the length of a run.
    pub flags: &'static str,
    /// Its value for a run of about 0.1 s.
    pub length: u32,
    source: &'static str,
    plant: &'static str,
    /// Each text of the source, and what replaces it. The extra work runs the function's own code.
    edits: &'static [[&'static str; 2]],
}

pub const KERNELS: [Kernel; 3] = [
    Kernel {
        name: "bspmm",
        timer: "compute",
        flags: "--tiles 32 --tile-size 20 --warm-up 0 --repeat",
        length: 16,
        source: "bspmm/src/tile.rs",
        plant: RUST_PLANT,
        edits: &[[
            "c: &mut [f64]) {",
            "c: &mut [f64]) {
                multiply_rows(size, &a[..planted(size) * size], b, c);
                multiply_rows(size, a, b, c);
            }
            #[inline(never)]
            fn multiply_rows(size: usize, a: &[f64], b: &[f64], c: &mut [f64]) {",
        ]],
    },
    Kernel {
        name: "halo",
        timer: "update",
        flags: "--size 100 --width 1 --sync send --layout contiguous --steps",
        length: 300,
        source: "halo/values.cpp",
        plant: CXX_PLANT,
        edits: &[
            [
                "const Box own = block.own();\n    const double change = volume;",
                "Box again = block.own();
                again.extent[0] = planted(again.extent[0]);
                for (const auto &part : {std::pair{block.own(), volume}, {again, 0.0}}) {
                    const Box own = part.first;
                    const double change = part.second;",
            ],
            ["step++;", "}\nstep++;"],
        ],
    },
    Kernel {
        name: "lattice",
        timer: "measure",
        flags: "--size 40 --warm-up 0 --steps",
        length: 1600,
        source: "lattice/src/field.rs",
        plant: RUST_PLANT,
        edits: &[
            [
                "pub fn moments(&self) -> [Compensated; 3] {",
                "pub fn moments(&self) -> [Compensated; 3] {
                    let rows = self.values.len() / self.size;
                    std::hint::black_box(self.moments_of(planted(rows)));
                    self.moments_of(rows)
                }
                #[inline(never)]
                fn moments_of(&self, rows: usize) -> [Compensated; 3] {",
            ],
            [
                ".zip(self.momenta.chunks(self.size))",
                ".zip(self.momenta.chunks(self.size)).take(rows)",
            ],
        ],
    },
];

/// Gives each kernel's program. The copy and its build stay in the target directory.
pub fn build(workshop: &Workshop) -> Result<Vec<PathBuf>> {
    let repository = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("");
    let ours = env::current_exe()?.with_file_name("");
    let target = ours.join("gate-kernels");
    let copy = target.join("source/examples");
    fs::create_dir_all(&copy)?;
    run(Command::new("cp")
        .arg("-RT")
        .args([&repository.join("examples"), &copy]))?;
    let runtime = format!("{:?}", repository.join("rust"));
    edit(&copy.join("Cargo.toml"), "", &[["\"../rust\"", &runtime]])?;
    for kernel in &KERNELS {
        edit(&copy.join(kernel.source), kernel.plant, kernel.edits)?;
    }
    let path = env::var_os("PATH").unwrap_or_default();
    let path = env::join_paths([ours].into_iter().chain(env::split_paths(&path)))?;
    let build = |kernel: &Kernel| {
        let built = run(Command::new(copy.join("build"))
            .arg(kernel.name)
            .env("PATH", &path)
            .env("MPICC", workshop.mpi("mpicc"))
            .env("CARGO_TARGET_DIR", &target))?;
        Ok(built.output.trim_end().into())
    };
    KERNELS.iter().map(build).collect()
}

fn edit(file: &Path, plant: &str, edits: &[[&str; 2]]) -> Result<()> {
    let mut text = fs::read_to_string(file).with_context(|| format!("cannot read {file:?}"))?;
    for [old, new] in edits {
        let places = text.matches(old).count();
        ensure!(places == 1, "{file:?} has {old:?} {places} times, not once");
        text = text.replace(old, new);
    }
    // C++ wants a function before its use, and Rust a module's comment first.
    let parts = match file.extension().is_some_and(|it| it == "cpp") {
        true => [plant, &text],
        false => [&text, plant],
    };
    Ok(fs::write(file, parts.concat())?)
}
