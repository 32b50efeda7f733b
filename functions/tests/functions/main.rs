//! Names and selects the functions of programs from real compilers.

mod naming;
mod select_files;
mod signatures;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use rankprof_functions::{Binary, Choice, Function, Selection};
use tempfile::TempDir;

const C: &str = "sort.c other.c";
const CXX: &str = "matmult_t.cpp";
const FORTRAN: &str = "nwchem.f90 -fopenmp -fno-inline";

fn sources() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("tests/programs/select")
}

#[track_caller]
fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{command:?}: {errors}");
    String::from_utf8(output.stdout).unwrap()
}

struct Program {
    directory: TempDir,
    binary: Binary,
    /// Each symbol of code, as `nm` finds it, and its function.
    symbols: Vec<(String, Function)>,
}

impl Program {
    /// Runs a compiler's command line, whose sources are in `tests/programs/select`.
    fn build(command: &str) -> Self {
        let directory = TempDir::new().unwrap();
        let mut words = command.split(' ');
        let mut compiler = Command::new(words.next().unwrap());
        for word in words {
            compiler.arg(if word.starts_with('-') {
                word.into()
            } else {
                sources().join(word)
            });
        }
        output_of(compiler.current_dir(&directory));
        Self::open(directory)
    }

    fn open(directory: TempDir) -> Self {
        let path = directory.path().join("a.out");
        let binary = Binary::open(&path).unwrap();
        let table = output_of(Command::new("nm").arg("-S").arg(&path));
        let symbol = |line: &str| {
            let [address, size, "t" | "T" | "W", name] = line.split(' ').collect::<Vec<_>>()[..]
            else {
                return None;
            };
            let [address, size] = [address, size].map(|hex| u64::from_str_radix(hex, 16).unwrap());
            let function = binary.function_at(address).unwrap();
            assert_eq!(
                binary.function_at(address + size - 1).unwrap().id,
                function.id
            );
            (name != "_start").then(|| (name.to_owned(), function))
        };
        let symbols = table.lines().filter_map(symbol).collect();
        Self {
            directory,
            binary,
            symbols,
        }
    }

    fn path(&self) -> PathBuf {
        self.directory.path().join("a.out")
    }

    /// A function's timer, with no directory in its name.
    fn timer(&self, function: &Function) -> String {
        let names = self.binary.timer_names(std::slice::from_ref(function));
        names[0].replace(&format!("{}/", sources().display()), "")
    }

    fn timers(&self) -> BTreeSet<String> {
        self.symbols.iter().map(|(_, it)| self.timer(it)).collect()
    }

    /// The names of the functions for which a selection makes this choice.
    fn chosen(&self, selection: &Selection, choice: Choice) -> Vec<&str> {
        let functions = self.symbols.iter().map(|(_, function)| function);
        let chosen = functions.filter(|it| selection.choose(&self.binary, it) == choice);
        Vec::from_iter(BTreeSet::from_iter(chosen.map(|it| it.name.as_str())))
    }
}

fn selection(text: impl AsRef<[u8]>) -> Selection {
    let directory = TempDir::new().unwrap();
    let path = directory.path().join("select.tau");
    fs::write(&path, text).unwrap();
    Selection::read(&path).unwrap()
}

fn list(section: &str, entries: &str) -> String {
    format!("BEGIN_{section}_LIST\n{entries}\nEND_{section}_LIST\n")
}
