//! Time for a start and a stop, through each interface.

use std::fs;

use anyhow::Result;

use crate::profiler::Profiler;
use crate::report::{self, Median};
use crate::workshop::{Workshop, words};

/// One way to time something.
struct Case {
    name: &'static str,
    /// In `programs/timers`.
    source: &'static str,
    flags: &'static [&'static str],
    /// A variable for the run.
    setting: &'static str,
}

const UNTHROTTLED: &str = "TAU_THROTTLE=0";
const FUNCTION: &str = "function.c";
const EXCLUDED: &str = "TAU_SELECT_FILE=../select.tau";

const fn case(
    name: &'static str,
    source: &'static str,
    flags: &'static [&'static str],
    setting: &'static str,
) -> Case {
    Case {
        name,
        source,
        flags,
        setting,
    }
}

const CASES: [Case; 8] = [
    case("C, by handle", "manual.c", &[], UNTHROTTLED),
    case("C++, by scope", "scope.cpp", &[], UNTHROTTLED),
    case("Fortran, by handle", "manual.F90", &[], UNTHROTTLED),
    case("C, by name", "manual.c", &["-DBY_NAME"], UNTHROTTLED),
    case(
        "Fortran, by name",
        "manual.F90",
        &["-DBY_NAME"],
        UNTHROTTLED,
    ),
    case("hooks of a function", FUNCTION, &[], UNTHROTTLED),
    case(
        "hooks of a throttled function",
        FUNCTION,
        &[],
        "TAU_THROTTLE=1",
    ),
    case("hooks of an excluded function", FUNCTION, &[], EXCLUDED),
];

#[derive(Clone, Copy)]
enum Tool {
    Rankprof,
    RankprofWithClang,
    ScoreP,
    Tau { call_paths: bool },
    Caliper,
}

impl Tool {
    /// What comes before a compiler's arguments, or `None` where the tool has no such case.
    fn compiler(
        self,
        workshop: &Workshop,
        case: &Case,
        language: usize,
    ) -> Result<Option<Vec<String>>> {
        let mpi = workshop.mpi(["mpicc", "mpicxx", "mpif90"][language]);
        let (is_function, is_c) = (case.source == FUNCTION, case.source == "manual.c");
        let rankprof = |compiler: &str| -> Result<_> {
            let wrapper = ["cc", "cxx", "fc"][language];
            let choice = format!("RANKPROF_{}={mpi}", wrapper.to_uppercase());
            Ok(words(&[
                compiler,
                &choice,
                &Workshop::ours("instrument")?,
                wrapper,
            ]))
        };
        Ok(match self {
            Self::Rankprof => Some(rankprof("OMPI_CC=gcc")?),
            Self::RankprofWithClang if is_function => {
                Some([words(&["MPICH_CC=clang"]), rankprof("OMPI_CC=clang")?].concat())
            }
            Self::ScoreP if is_c => Some(words(&["scorep", "--user", "--nocompiler", &mpi])),
            Self::ScoreP if is_function && case.setting == UNTHROTTLED => {
                Some(words(&["scorep", &mpi, "-no-pie"]))
            }
            // With threads, its header does not compile as C++ against a recent glibc.
            Self::Tau { .. } if case.setting != EXCLUDED && !case.source.ends_with(".cpp") => {
                Some(words(&[
                    ["tau_cc.sh", "tau_cxx.sh", "tau_f90.sh"][language],
                    "-optCompInst",
                    "-no-pie",
                ]))
            }
            Self::Caliper if is_c && !case.flags.is_empty() => {
                let command = which::which("cali-query")?;
                let prefix = command.ancestors().nth(2).unwrap_or(&command).display();
                let flags = [
                    format!("-I{prefix}/include"),
                    format!("-L{prefix}/lib"),
                    format!("-Wl,-rpath,{prefix}/lib"),
                ];
                Some(
                    [
                        words(&[&mpi, "-DCALIPER", "-Wl,--no-as-needed", "-lcaliper"]),
                        flags.to_vec(),
                    ]
                    .concat(),
                )
            }
            _ => None,
        })
    }

    fn settings(self) -> &'static [&'static str] {
        match self {
            Self::Tau { call_paths: true } => &["TAU_CALLPATH=1", "TAU_CALLPATH_DEPTH=100"],
            Self::Caliper => &["CALI_CONFIG=runtime-report"],
            _ => &[],
        }
    }

    fn measure(self, workshop: &Workshop, case: &Case) -> Result<Option<[f64; 2]>> {
        let language = [".c", ".cpp", ".F90"]
            .iter()
            .position(|ending| case.source.ends_with(ending));
        let Some(compiler) = self.compiler(workshop, case, language.unwrap_or(0))? else {
            return Ok(None);
        };
        let (plain, source) = ([workshop.mpi("mpicc")], format!("timers/{}", case.source));
        let mut objects = vec![
            workshop.compile(&plain, &["timers/driver.c"], &["-c"])?,
            workshop.compile(&compiler, &[&source], &[case.flags, &["-c"]].concat())?,
        ];
        if case.source == FUNCTION {
            objects.push(workshop.compile(&plain, &[&source], &["-Dsubject=baseline", "-c"])?);
        }
        let objects: Vec<&str> = objects.iter().map(String::as_str).collect();
        let program = workshop.compile(&compiler, &objects, &[])?;
        let profiler = Profiler::new("", &[], &[&["env", case.setting], self.settings()].concat());
        median_run(workshop, &profiler, &program, &[]).map(Some)
    }
}

/// Of three runs, since where a process's memory lands can change its time by a few nanoseconds.
fn median_run(
    workshop: &Workshop,
    profiler: &Profiler,
    program: &str,
    arguments: &[&str],
) -> Result<[f64; 2]> {
    let runs = (0..3).map(|_| {
        workshop
            .launch(profiler, 1, program, arguments)?
            .result::<2>()
    });
    let mut runs = runs.collect::<Result<Vec<_>>>()?;
    runs.sort_by(|a, b| (a[0] / a[1]).total_cmp(&(b[0] / b[1])));
    Ok(runs[1])
}

pub fn run(workshop: &Workshop) -> Result<()> {
    let mut tools = vec![("rankprof", Tool::Rankprof)];
    let others = [
        (
            "rankprof with clang",
            Tool::RankprofWithClang,
            which::which("clang").is_ok(),
        ),
        ("Score-P", Tool::ScoreP, workshop.has_peer("scorep")),
        ("Caliper", Tool::Caliper, workshop.has_peer("cali-query")),
        (
            "TAU",
            Tool::Tau { call_paths: false },
            workshop.has_peer("pprof"),
        ),
        (
            "TAU with call paths",
            Tool::Tau { call_paths: true },
            workshop.has_peer("pprof"),
        ),
    ];
    tools.extend(
        others
            .into_iter()
            .filter_map(|(name, tool, is_installed)| is_installed.then_some((name, tool))),
    );
    let columns: Vec<&str> = [""]
        .into_iter()
        .chain(tools.iter().map(|&(name, _)| name))
        .collect();
    report::heading("A start and a stop: ns, and times the floor", &columns);
    fs::write(
        workshop.job_directory().with_file_name("select.tau"),
        "BEGIN_EXCLUDE_LIST\nsmall\nEND_EXCLUDE_LIST\n",
    )?;

    let mut floors = Vec::new();
    let mut cell = |result: Option<[f64; 2]>| {
        floors.extend(result.map(|[_, floor]| floor));
        result.map(report::against_floor).unwrap_or_default()
    };
    for case in &CASES {
        let results = tools
            .iter()
            .map(|(_, tool)| tool.measure(workshop, case).map(&mut cell));
        report::row(case.name, results.collect::<Result<Vec<_>>>()?);
    }
    let rust = Workshop::ours("rust-timers")?;
    for (name, argument) in [("Rust, by scope", "scope"), ("Rust, by name", "name")] {
        let result = median_run(workshop, &Profiler::default(), &rust, &[argument])?;
        report::row(
            name,
            (0..tools.len()).map(|tool| cell((tool == 0).then_some(result))),
        );
    }
    println!("\nThe floor is {:.1} ns.", Median::of(floors).value);
    Ok(())
}
