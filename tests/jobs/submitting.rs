//! `instrument submit`, with stand-ins for the schedulers' commands. `slurm.rs` has a real scheduler.

use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use rankprof_tests::{Measured, Run, Sandbox, built, test_with};

use crate::hosts::launcher_for_two_hosts;

test_with!(all: a_pbs_job_runs);
test_with!(both: a_cobalt_script_runs, variables_reach_other_hosts);
test_with!([mpich]: the_blue_gene_job, cobalt_values_are_escaped, each_scheduler_gets_its_flags);
test_with!([mpich]: a_dry_run_can_be_pasted, own_scripts_keep_their_meaning, times_are_read);
test_with!([mpich]: the_scheduler_is_detected, what_cannot_be_carried_is_refused);
test_with!([mpich]: our_flags_after_the_program_are_refused, a_missing_select_file_is_named);

/// Text that a shell or a scheduler might take for something else.
pub const AWKWARD: [(&str, &[u8]); 6] = [
    ("COMMAS", b"a,b=c,ALL;d:e=f"),
    ("EMPTY", b""),
    ("LATIN", b"caf\xe9 caf\xc3\xa9"),
    ("LINES", b"one\r\n#SBATCH --hold\n#PBS -h\nEND_OF_JOB\n"),
    ("QUOTES", b" it's \"so\"  \\ \\"),
    ("SHELL_WORDS", b"$HOME `id` $(id) * ~ !! # &"),
];
const ARGUMENTS: [&str; 3] = ["two words", "--nodes=9", "$HOME 'x' \"y\"\nz"];
const METRICS: &str = "TIME,CPU_TIME";

/// Adds awkward variables and settings, a command, and awkward arguments.
pub fn add_awkward<'a>(submit: &'a mut Run, command: &[&str]) -> &'a mut Run {
    for (name, value) in AWKWARD {
        let assignment = [name.as_bytes(), b"=", value].concat();
        submit.arg("--env").arg(OsStr::from_bytes(&assignment));
    }
    submit.env("TAU_METADATA", "mesh=a, b:solver=cg");
    submit.args(&["--metrics", METRICS, "--verbose"]);
    let (program, flags) = command.split_last().unwrap();
    submit.args(flags).args(&["--", program]).args(&ARGUMENTS)
}

/// Checks what a job of `batch_job.c` with those has left in a directory.
pub fn assert_awkward(directory: &Path, ranks: u32) {
    let measured = Measured::read(&directory.join("tauprofile.xml"));
    assert_eq!(measured.ranks(), Vec::from_iter(0..ranks));
    for rank in 0..ranks {
        let saved = |name| entries(&directory.join(format!("{name}.{rank}")));
        let environment = saved("environ");
        let settings = [("TAU_METRICS", METRICS.as_bytes()), ("TAU_VERBOSE", b"on")];
        for (name, value) in AWKWARD.into_iter().chain(settings) {
            let assignment = [name.as_bytes(), b"=", value].concat();
            assert!(environment.contains(&assignment), "{name} on rank {rank}");
        }
        assert_eq!(saved("cmdline")[1..], ARGUMENTS.map(str::as_bytes));
        assert_eq!(measured.calls(rank)["MPI_Barrier()"], 1);
        assert_eq!(measured.metadata(rank, "mesh"), Some("a, b"));
    }
}

fn entries(file: &Path) -> Vec<Vec<u8>> {
    let content = fs::read(file).unwrap();
    let entries = content.split_inclusive(|&byte| byte == 0);
    entries.map(|it| it[..it.len() - 1].to_vec()).collect()
}

pub fn write_program(sandbox: &Sandbox, name: &str, text: &str) {
    sandbox.write(name, text);
    fs::set_permissions(sandbox.path(name), Permissions::from_mode(0o755)).unwrap();
}

/// Puts a command in the sandbox's `bin` that saves its arguments and input in the home directory.
fn stand_in(sandbox: &Sandbox, name: &str, version: &str) {
    let text = format!(
        "#!/bin/sh\n[ \"$1\" = --version ] && {{ {version}; exit; }}\n\
         printf '%s\\0' {name} \"$@\" >~/arguments; /bin/cat >~/input; echo 42\n"
    );
    write_program(sandbox, &format!("../bin/{name}"), &text);
}

fn with_stand_ins(sandbox: &Sandbox, program: &str) -> Run {
    stand_in(sandbox, "qsub", "false");
    stand_in(sandbox, "sbatch", "false");
    let (bin, path) = (sandbox.path("../bin"), std::env::var("PATH").unwrap());
    let mut run = sandbox.command(program);
    run.env("PATH", format!("{}:{path}", bin.display()));
    run
}

fn submit(sandbox: &Sandbox, flags: &str) -> Run {
    let mut run = with_stand_ins(sandbox, built("instrument").to_str().unwrap());
    run.arg("submit").0.args(flags.split_whitespace());
    run
}

/// The command that the stand-in got.
fn submitted(sandbox: &Sandbox) -> Vec<String> {
    let words = entries(&sandbox.path("../home/arguments")).into_iter();
    words.map(|it| String::from_utf8(it).unwrap()).collect()
}

/// Runs a job as PBS and Cobalt do, with none of the variables of its submission.
fn run_job(sandbox: &Sandbox, script: &str, directory: &str) -> String {
    sandbox.write("../home/nodes", "localhost\nlocalhost\n");
    let script = sandbox.path(script);
    fs::set_permissions(&script, Permissions::from_mode(0o700)).unwrap();
    let mut job = sandbox.command(script.to_str().unwrap());
    job.0.current_dir(sandbox.path(directory));
    job.env("PBS_NODEFILE", sandbox.path("../home/nodes"));
    job.env("COBALT_NODEFILE", sandbox.path("../home/nodes"));
    job.env("PATH", "/usr/bin:/bin").succeeds().stdout
}

fn a_pbs_job_runs(sandbox: &Sandbox) {
    let program = sandbox.compile("batch_job.c", &[]);
    let mut job = submit(sandbox, "--scheduler pbs --ranks-per-node 2");
    assert_eq!(add_awkward(&mut job, &[&program]).succeeds().stdout, "42\n");
    run_job(sandbox, "../home/input", "../home");
    assert_awkward(&sandbox.path(""), 2);
}

fn a_cobalt_script_runs(sandbox: &Sandbox) {
    let program = sandbox.compile("batch_job.c", &[]);
    let mut job = submit(sandbox, "--scheduler cobalt -t 10 --ranks-per-node 2");
    add_awkward(&mut job, &[&program]).succeeds();
    let mut command = submitted(sandbox);
    let script = command.pop().unwrap();
    assert_eq!(command.join(" "), "qsub -t 10 -n 1 --mode script");
    run_job(sandbox, &script, "");
    assert_awkward(&sandbox.path(""), 2);
}

fn variables_reach_other_hosts(sandbox: &Sandbox) {
    let Some(launcher) = launcher_for_two_hosts(sandbox) else {
        return;
    };
    let (program, launcher) = (sandbox.compile("batch_job.c", &[]), launcher.join(" "));
    let own_flag = match sandbox.mpi.family {
        rankprof_tests::Family::OpenMpi => "-x HOME",
        rankprof_tests::Family::Mpich => "",
    };
    let script = format!("#!/bin/bash\ncd ../work\n{launcher} {own_flag} -n 4 {program} \"$@\"\n");
    sandbox.write("job.sh", script);
    let for_program = [
        "-N2",
        "--ranks-per-node=2",
        "--launcher",
        &launcher,
        &program,
    ];
    for command in [&for_program[..], &["--script", "job.sh"]] {
        add_awkward(&mut submit(sandbox, "--scheduler pbs"), command).succeeds();
        run_job(sandbox, "../home/input", "../home");
        assert_awkward(&sandbox.path(""), 4);
        fs::remove_file(sandbox.path("tauprofile.xml")).unwrap();
    }
}

/// The header of a static executable for big-endian POWER.
pub fn write_foreign_program(sandbox: &Sandbox, name: &str) {
    let mut header = [0; 64];
    header[..7].copy_from_slice(b"\x7fELF\x02\x02\x01");
    (header[17], header[19], header[23], header[31], header[53]) = (2, 21, 1, 4, 64);
    write_program(sandbox, name, str::from_utf8(&header).unwrap());
}

fn the_blue_gene_job(sandbox: &Sandbox) {
    write_foreign_program(sandbox, "app");
    let job = "-t 30 -N 1024 -A Turbulence -M me@example.org --format merged \
               --metrics TIME:PAPI_FP_OPS:PAPI_L1_DCM --env BG_SHAREDMEMSIZE=64MB --env PAMID_VERBOSE=1 ./app in.dat";
    let expected = format!(
        r"qsub -t 30 -n 1024 --mode c64 -A Turbulence -M me@example.org --env {} {} in.dat",
        [
            "BG_SHAREDMEMSIZE=64MB",
            "PAMID_VERBOSE=1",
            "RANKPROF_FROM_FLAGS=TAU_PROFILE_FORMAT,TAU_METRICS",
            r"TAU_METRICS=TIME\:PAPI_FP_OPS\:PAPI_L1_DCM",
            "TAU_PROFILE_FORMAT=merged",
        ]
        .join(":"),
        sandbox.path("app").display()
    );
    let finished = submit(sandbox, &format!("--mode c64 {job}")).succeeds();
    assert_eq!(finished.stderr, "");
    assert_eq!(submitted(sandbox), Vec::from_iter(expected.split(' ')));

    // The machine's own launcher gives it away.
    stand_in(sandbox, "runjob", "false");
    submit(
        sandbox,
        &format!("--scheduler cobalt --ranks-per-node 64 {job}"),
    )
    .succeeds();
    assert_eq!(submitted(sandbox).join(" "), expected);
    assert_eq!(sandbox.list(""), ["app"]);
}

fn cobalt_values_are_escaped(sandbox: &Sandbox) {
    fs::create_dir(sandbox.path("my runs")).unwrap();
    write_foreign_program(sandbox, "my runs/app");
    let mut job = submit(sandbox, "--mode c1 -t 5 --env A=x=1:y=2 --env B");
    job.0.current_dir(sandbox.path("my runs"));
    job.env("B", r"a\:b, 'c' $d")
        .args(&["./app", "a b"])
        .succeeds();
    let list = r"A=x\=1\:y\=2:B=a\\:b, 'c' $d";
    assert_eq!(submitted(sandbox)[7..], ["--env", list, "./app", "a b"]);
}

fn each_scheduler_gets_its_flags(sandbox: &Sandbox) {
    let job =
        "-N 4 --ranks-per-node 8 -t 1d2h30s -A chem -q long -M me@example.org --scheduler-flags=-h";
    for (scheduler, expected) in [
        (
            "slurm",
            "sbatch --job-name=true --nodes=4 --ntasks-per-node=8 --time=26:00:30 --account=chem --partition=long \
             --mail-user=me@example.org --mail-type=BEGIN,END,FAIL -h",
        ),
        (
            "pbs",
            "qsub -N true -l select=4:ncpus=8:mpiprocs=8 -l place=scatter -l walltime=26:00:30 -A chem -q long \
             -M me@example.org -m abe -h",
        ),
        (
            "torque",
            "qsub -N true -l nodes=4:ppn=8 -l walltime=26:00:30 -A chem -q long -M me@example.org -m abe -h",
        ),
        (
            "cobalt",
            "qsub -t 1561 -n 4 --mode script -A chem -q long -M me@example.org -h /",
        ),
    ] {
        submit(sandbox, &format!("--scheduler {scheduler} {job} true")).succeeds();
        let command = submitted(sandbox).join(" ");
        assert_eq!(command.split_inclusive('/').next(), Some(expected));
    }

    let mut own = submit(
        sandbox,
        "--scheduler pbs -N 2 --ranks-per-node 4 --launcher aprun",
    );
    let flags = "-N 'my job' -l select=2:ngpus=4 -v \"A='x,y'\"";
    own.args(&["--scheduler-flags", flags, "true"]).succeeds();
    let expected = [
        "qsub",
        "-N",
        "my job",
        "-l",
        "select=2:ngpus=4",
        "-v",
        "A='x,y'",
    ];
    assert_eq!(submitted(sandbox), expected);
    let script = fs::read_to_string(sandbox.path("../home/input")).unwrap();
    assert!(script.contains("\nexec aprun -n 8 -N 4 /"), "{script}");
}

fn a_dry_run_can_be_pasted(sandbox: &Sandbox) {
    let take_job = || {
        let command = submitted(sandbox);
        let file = command.last().filter(|word| word.ends_with(".sh"));
        let file = sandbox.path(file.map_or("../home/input", String::as_str));
        let script = fs::read(&file).unwrap();
        let mode = file.metadata().unwrap().permissions().mode();
        fs::remove_file(file).unwrap();
        fs::remove_file(sandbox.path("../home/arguments")).unwrap();
        (command, script, mode)
    };
    sandbox.write("../job.sh", "#!/bin/sh\ncat <<END_OF_JOB\n$1\nEND_OF_JOB\n");
    for (scheduler, command) in [
        ("slurm", "true"),
        ("pbs", "--script ../job.sh"),
        ("cobalt", "true"),
    ] {
        let job = |flag| {
            let mut job = submit(sandbox, &format!("--scheduler {scheduler} -t 5 {flag}"));
            job.args(&["-A", "it's $my, \"own\""]);
            add_awkward(&mut job, &Vec::from_iter(command.split(' ')));
            job.0.output().unwrap().stdout
        };
        job("");
        let real = take_job();
        sandbox.write("../pasted", job("--dry-run"));
        assert!(sandbox.list("").is_empty() && !sandbox.path("../home/arguments").exists());
        for shell in ["sh", "bash"] {
            with_stand_ins(sandbox, shell).arg("../pasted").succeeds();
            assert_eq!(take_job(), real, "{scheduler} in {shell}");
        }
    }
}

fn own_scripts_keep_their_meaning(sandbox: &Sandbox) {
    let head = "#PBS -N mine\n\n# A remark\n#PBS -l \\\n place=pack\n";
    let job = |script: &str| {
        sandbox.write("job", script);
        let flags = "--scheduler pbs -N 2 --ranks-per-node 2 --sample --script job one two";
        submit(sandbox, flags).succeeds();
        assert_eq!(
            submitted(sandbox),
            ["qsub", "-l", "select=2:ncpus=2:mpiprocs=2"]
        );
        fs::read_to_string(sandbox.path("../home/input")).unwrap()
    };
    let clean = format!("#!/bin/bash -l\n{head}echo $TAU_SAMPLING\n");
    let sent = job(&clean);
    assert!(
        sent.starts_with(&format!("#!/bin/bash -l\n{head}export ")),
        "{sent}"
    );
    assert!(
        sent.ends_with("\nset -- one two\necho $TAU_SAMPLING\n"),
        "{sent}"
    );
    let from_windows = format!("\u{feff}{}", clean.trim_end().replace('\n', "\r\n"));
    assert_eq!(job(&from_windows), sent);
    assert_eq!(job(&clean.replace('\n', "\r")), sent);

    let head = "#PBS -N mine\n#PBS -l place=pack\n";
    let python = "import os, sys; print(os.environ['TAU_SAMPLING'], *sys.argv[1:])";
    let sent = job(&format!("#!/usr/bin/env python3\n{head}{python}\n"));
    assert!(sent.starts_with(&format!("#!/bin/sh\n{head}")), "{sent}");
    assert_eq!(run_job(sandbox, "../home/input", "../home"), "on one two\n");
}

fn times_are_read(sandbox: &Sandbox) {
    for time in [
        "90",
        "90m",
        "1H30M",
        " 1h 30m",
        "5400s",
        "1:30:00",
        "0-01:30:00",
    ] {
        let mut job = submit(sandbox, "--scheduler slurm -t");
        job.args(&[time, "true"]).succeeds();
        assert_eq!(submitted(sandbox)[4], "--time=01:30:00", "{time}");
    }
}

fn the_scheduler_is_detected(sandbox: &Sandbox) {
    let detected = || {
        let mut job = sandbox.command("env");
        job.arg(format!("PATH={}", sandbox.path("../bin").display()));
        job.arg(built("instrument"));
        let finished = job
            .args(&["submit", "--dry-run", "-t5", "/bin/true"])
            .finishes();
        finished.stdout + &finished.stderr
    };
    assert!(detected().contains("neither sbatch nor qsub"));
    for (version, sign) in [
        ("echo usage: qsub; false", "names no known scheduler"),
        ("echo 'pbs_version = 23.06.06'", " -l select=1:"),
        (
            "printf 'Version: 6.1.3\\nCommit: 1a2b\\n' >&2",
            " -l nodes=1:",
        ),
        (
            "echo 'version: \"qsub \" + 559 + , Cobalt  + 1.4'",
            " --mode script ",
        ),
    ] {
        stand_in(sandbox, "qsub", version);
        assert!(detected().contains(sign), "{}", detected());
    }
    stand_in(sandbox, "sbatch", "false");
    assert!(detected().contains("both Slurm and Cobalt"));
    stand_in(sandbox, "qsub", "false");
    assert!(detected().starts_with("sbatch "));
}

fn what_cannot_be_carried_is_refused(sandbox: &Sandbox) {
    let ring = sandbox.compile("ring.c", &[]);
    write_foreign_program(sandbox, "my app");
    write_program(sandbox, "job.sh", "#!/bin/sh\n#SBATCH -N 2\ntrue\n");
    sandbox.write("bare.sh", "true\n");
    let rival = format!("--scheduler=slurm|--launcher=mpiexec.openmpi|{ring}");
    for (words, reason) in [
        (
            r"--mode=c1|-t5|--env=A=x\|true",
            "value of A: the backslash",
        ),
        (
            "--mode=c1|-t5|--env=A=$jobid|true",
            "would replace the $jobid",
        ),
        ("--mode=c1|-t5|--env=A=é|true", "only printable ASCII"),
        (
            "--mode=c1|-t5|--|true|--env|A=1",
            "takes it for its own flag",
        ),
        ("--mode=c1|-t5|./my app", "drops the spaces"),
        ("--mode=c1|true", "needs a time limit"),
        ("--mode=c1|--ranks-per-node=2|true", "disagree"),
        ("--mode=c1|--scheduler=pbs|true", "only Cobalt has --mode"),
        (
            "--scheduler=cobalt|--ranks-per-node=2|--script|job.sh",
            "whole nodes",
        ),
        ("--scheduler=torque|-Aa b|true", "unquoted through a shell"),
        ("--scheduler=pbs|-N2|--script|job.sh", "give both"),
        ("--scheduler=slurm|true|:", "another program"),
        ("--scheduler=slurm|./job.sh", "put --script before it"),
        ("--scheduler=slurm|--script|bare.sh", "must name its shell"),
        ("--scheduler=slurm|--script|true", "leave out --script"),
        (
            "--scheduler=slurm|mpiexec.mpich|-n|2|true",
            "name only the program",
        ),
        ("--scheduler=slurm|./absent", "there is no file"),
        (&rival, "each rank would run alone"),
        ("--env=A B=1|true", "a name has letters"),
        ("--env=NEVER_SET|true", "not set here"),
        ("--scheduler-flags='a|true", "not closed"),
        ("--format=xml|true", "must be merged"),
        ("-t1:30|true", "schedulers disagree"),
        ("-t1.5h|true", "must be minutes"),
        ("-t1h30|true", "must be minutes"),
        ("-t0|true", "from a second to a year"),
    ] {
        let words: Vec<&str> = words.split('|').collect();
        let finished = submit(sandbox, "").args(&words).finishes();
        assert_eq!(finished.status, Some(2), "{words:?}");
        assert!(finished.stderr.contains(reason), "{}", finished.stderr);
    }
    assert!(!sandbox.path("../home/arguments").exists());

    let mut misspelt = submit(sandbox, "--scheduler slurm --env TAU_METRIC=TIME true");
    assert!(
        misspelt
            .succeeds()
            .stderr
            .contains("did you mean TAU_METRICS")
    );
}

fn our_flags_after_the_program_are_refused(sandbox: &Sandbox) {
    for words in [
        "--dry-run",
        "input --dry-run",
        "-- --dry-run",
        "--time=5",
        "--partition debug",
        "--sample",
        "--help",
        "-N 4",
        "-t30",
    ] {
        let finished = submit(sandbox, &format!("--scheduler slurm true {words}")).finishes();
        assert_eq!(finished.status, Some(2), "{words}");
        assert!(finished.stderr.contains("put -- before"), "{words}");
        assert!(!sandbox.path("../home/arguments").exists(), "{words}");
    }
    for (before, words) in [("--", "--dry-run -N 4"), ("", "-tol 1 --times -n 4 - -- x")] {
        submit(sandbox, &format!("--scheduler slurm {before} true {words}")).succeeds();
        let script = fs::read_to_string(sandbox.path("../home/input")).unwrap();
        assert!(script.ends_with(&format!("true {words}\n")), "{script}");
    }
}

fn a_missing_select_file_is_named(sandbox: &Sandbox) {
    let mut run = submit(sandbox, "--scheduler slurm --select chosen.txt true");
    assert!(run.succeeds().stderr.contains("select file \"chosen.txt\""));
    sandbox.write("chosen.txt", "BEGIN_EXCLUDE_LIST\nf\nEND_EXCLUDE_LIST\n");
    assert_eq!(run.succeeds().stderr, "");
}
