//! `instrument submit`: hands a job to a scheduler.

mod cobalt;
mod launch;
mod misplaced;
mod pbs;
mod scheduler;
mod script;
mod slurm;
mod submission;
mod time;
mod variables;

use std::env;
use std::ffi::OsString;
use std::io::{self, Write};
use std::num::NonZeroU32;
use std::path::{self, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::builder::{NonEmptyStringValueParser, OsStringValueParser, TypedValueParser};
use rankprof_functions::Selection;

pub use self::scheduler::Scheduler;
use self::script::Script;
use self::time::TimeLimit;
use self::variables::Variables;
use crate::executable;
use crate::setting_flags::SettingFlags;

pub const EXAMPLES: &str = "\
Examples:
  instrument submit -N 4 --ranks-per-node 32 -t 1h30m -A myproject ./app ARGS
  instrument submit --sample --script job.sh
  instrument submit --dry-run -N 1024 --mode c64 -t 30 --env PAMID_VERBOSE=1 ./app";

#[derive(clap::Args)]
pub struct Submit {
    /// The scheduler, if not the one that is found here
    #[arg(long, value_enum, ignore_case = true)]
    scheduler: Option<Scheduler>,
    /// How many nodes [default for a program: 1]
    #[arg(short = 'N', long)]
    nodes: Option<NonZeroU32>,
    /// How many ranks on each [default for a program: 1]
    #[arg(long, value_name = "RANKS")]
    ranks_per_node: Option<NonZeroU32>,
    /// The time limit: minutes, 1h30m, 01:30:00 or 2-00:00:00
    #[arg(short, long, value_parser = TimeLimit::parse)]
    time: Option<TimeLimit>,
    /// The account or project to charge
    #[arg(short = 'A', long, alias = "project", value_parser = NonEmptyStringValueParser::new())]
    account: Option<String>,
    /// The queue or partition
    #[arg(short, long, alias = "partition", value_parser = NonEmptyStringValueParser::new())]
    queue: Option<String>,
    /// Who is told when the job starts and ends
    #[arg(short = 'M', long, value_name = "ADDRESS", value_parser = NonEmptyStringValueParser::new())]
    mail: Option<String>,
    /// Cobalt's mode on a Blue Gene/Q, where the program must be linked with its profiler
    #[arg(long, value_parser = cobalt::MODES, conflicts_with_all = ["script", "launcher"])]
    mode: Option<String>,
    /// A variable for every rank; without a value, the one that it has now
    #[arg(long = "env", value_name = "NAME[=VALUE]", value_parser = OsStringValueParser::new().try_map(variables::parse))]
    variables: Vec<(String, OsString)>,
    /// Further flags for sbatch or qsub, quoted as for a shell
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true, value_parser = Words::parse)]
    scheduler_flags: Vec<Words>,
    /// The command that starts the ranks, such as 'srun --mpi=pmix' [default: the mpiexec of the program's MPI]
    #[arg(long, value_name = "COMMAND", conflicts_with = "script", value_parser = Words::parse)]
    launcher: Option<Words>,
    /// PROGRAM is your own job script, which starts the ranks itself
    #[arg(long)]
    script: bool,
    /// Print the submission for a shell, and submit nothing
    #[arg(long)]
    dry_run: bool,
    /// The program and its arguments; put -- before it if they look like the flags here
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    command: Vec<OsString>,
    #[command(flatten)]
    settings: SettingFlags,
}

/// Several words in one argument. Nothing in them is expanded.
#[derive(Clone)]
struct Words(Vec<String>);

impl Words {
    fn parse(text: &str) -> Result<Self, &'static str> {
        (shlex::split(text).map(Self)).ok_or("a quote is not closed, or a backslash ends it")
    }
}

/// A request, with what has been found out about it.
struct Job {
    asked: Submit,
    scheduler: Scheduler,
    directory: PathBuf,
    /// The program or the user's script. It is absolute, as a job has another `PATH`.
    program: PathBuf,
    variables: Variables,
}

impl Submit {
    pub fn execute(self) -> Result<ExitCode> {
        misplaced::refuse_our_flags(&self.command)?;
        let job = Job::new(self)?;
        let submission = match job.scheduler {
            Scheduler::Slurm => slurm::submission(&job),
            Scheduler::Pbs | Scheduler::Torque => pbs::submission(&job),
            Scheduler::Cobalt => cobalt::submission(&job),
        }?;
        if !job.asked.dry_run {
            return submission.execute();
        }
        io::stdout().write_all(&submission.for_shell()?)?;
        Ok(ExitCode::SUCCESS)
    }
}

impl Job {
    fn new(mut asked: Submit) -> Result<Self> {
        let scheduler = match (asked.scheduler, &asked.mode) {
            (Some(scheduler), _) => scheduler,
            (None, Some(_)) => Scheduler::Cobalt,
            (None, None) => Scheduler::detect()?,
        };
        ensure!(
            asked.mode.is_none() || scheduler == Scheduler::Cobalt,
            "only Cobalt has --mode; use --ranks-per-node"
        );
        let name = &asked.command[0];
        let beside = Some(PathBuf::from(name)).filter(|path| asked.script && path.is_file());
        let program = (beside.or_else(|| executable::find(name)))
            .with_context(|| format!("there is no file {name:?} here or on the PATH"))?;
        if !asked.script {
            launch::check_program(&program)?;
            asked.nodes.get_or_insert(NonZeroU32::MIN);
        }
        let directory = env::current_dir().context("cannot tell the working directory")?;
        let variables = Variables::gather(&asked.variables, &asked.settings);
        // Better now than after a day in the queue.
        let environment = env::vars_os().chain(variables.environment());
        let loaded = rankprof_settings::load(environment, &directory, Some(&program));
        for warning in loaded.warnings {
            eprintln!("instrument: {warning}");
        }
        let file = loaded.settings.select_file;
        if !file.as_os_str().is_empty()
            && let Err(error) = Selection::read(&file)
        {
            eprintln!("instrument: cannot read the select file {file:?}: {error}");
        }
        Ok(Self {
            program: path::absolute(program)?,
            asked,
            scheduler,
            directory,
            variables,
        })
    }

    fn arguments(&self) -> &[OsString] {
        &self.asked.command[1..]
    }

    /// `None` leaves it to the user's script.
    fn ranks_per_node(&self) -> Option<NonZeroU32> {
        let default = (!self.asked.script).then_some(NonZeroU32::MIN);
        self.asked.ranks_per_node.or(default)
    }

    fn scheduler_flags(&self) -> impl Iterator<Item = &String> {
        self.asked.scheduler_flags.iter().flat_map(|words| &words.0)
    }

    /// The script that the scheduler runs.
    fn script(&self) -> Result<Script> {
        match self.asked.script {
            true => Script::around_users(self),
            false => Script::for_program(self),
        }
    }

    /// Whether the user's flags or the directives of their script have a word that passes a test.
    fn mentions(&self, script: &Script, test: impl Fn(&str) -> bool) -> bool {
        let directives = script.directives(self.scheduler.directive());
        self.scheduler_flags().chain(&directives).any(|it| test(it))
    }

    /// A name for the job that every scheduler takes.
    fn name(&self) -> String {
        let file = self.program.file_name().unwrap_or_default();
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
        let name = file.to_string_lossy().replace(|c| !is_allowed(c), "_");
        match name.starts_with(|c: char| c.is_ascii_alphabetic()) {
            true => name,
            false => format!("job-{name}"),
        }
    }
}
