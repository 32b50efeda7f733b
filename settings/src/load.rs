//! Combines the defaults, the environment, `tau.conf` and the flags of `instrument run`.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use crate::table::{HARMLESS, IGNORED};
use crate::{SETTINGS, Settings, config_file, values};

/// Lists the variables that `instrument run` set from its flags, which `tau.conf` must not override.
pub const FROM_FLAGS: &str = "RANKPROF_FROM_FLAGS";

/// The settings of a run, and what to tell the user about them.
#[derive(Debug, Default)]
pub struct Loaded {
    /// The values in effect.
    pub settings: Settings,
    /// The settings that the user gave, as spelled.
    pub given: BTreeMap<&'static str, String>,
    /// The `tau.conf` that was read.
    pub config_file: Option<PathBuf>,
    /// One sentence for each setting that has no effect.
    pub warnings: Vec<String>,
}

/// Reads the settings of a program that started in `start_directory`. It never fails: what cannot
/// be used becomes a warning.
pub fn load(
    environment: impl IntoIterator<Item = (OsString, OsString)>,
    start_directory: &Path,
    executable: Option<&Path>,
) -> Loaded {
    let mut given: BTreeMap<String, Given> = (environment.into_iter())
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value)))
        .filter(|(name, value)| is_ours(name) && !value.is_empty())
        .map(|(name, value)| (name, Given { value, place: None }))
        .collect();
    let from_flags = given.remove(FROM_FLAGS).map(|list| list.value);
    let from_flags = from_flags
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned();

    let mut loaded = Loaded::default();
    let named_file = given.get("TAU_CONF").map(|path| Path::new(&path.value));
    for (name, from_file) in loaded.read_config_file(named_file, start_directory, executable) {
        if !from_flags.split(',').any(|flagged| flagged == name) {
            given.insert(name, from_file);
        }
    }
    join_counters(&mut given);
    for (name, given) in given.iter().filter(|(_, given)| !given.value.is_empty()) {
        if let Err(problem) = loaded.apply(name, &given.value) {
            let place = given.place.iter().map(|place| format!("{place}: "));
            loaded.warnings.push(place.chain([problem]).collect());
        }
    }
    loaded.keep_profile_for_trace();
    loaded
}

/// Old job scripts name their metrics in `COUNTER1` to `COUNTER25`.
fn join_counters(given: &mut BTreeMap<String, Given>) {
    let numbered = counter_variables().filter_map(|name| given.remove(&name));
    let names = numbered.map(|name| format!("{},", name.value.display()));
    let (value, place) = (names.collect::<String>().into(), None);
    (given.entry("TAU_METRICS".to_owned())).or_insert(Given { value, place });
}

fn counter_variables() -> impl Iterator<Item = String> {
    (1..=values::MAX_METRICS).map(|number| format!("COUNTER{number}"))
}

struct Given {
    value: OsString,
    /// The file and line, unless it came from the environment.
    place: Option<String>,
}

impl Loaded {
    fn keep_profile_for_trace(&mut self) {
        let settings = &mut self.settings;
        if settings.trace && !settings.wants_profile() {
            settings.profile = true;
            if settings.format == values::Format::None {
                settings.format = values::Format::Merged;
            }
            (self.warnings).push("a profile is written anyway, as TAU_TRACE needs it".to_owned());
        }
    }

    fn read_config_file(
        &mut self,
        named: Option<&Path>,
        start_directory: &Path,
        executable: Option<&Path>,
    ) -> Vec<(String, Given)> {
        let first = start_directory.join(named.unwrap_or(Path::new("tau.conf")));
        let beside_executable = executable.map(|path| path.with_file_name("tau.conf"));
        let candidates = [Some(first), beside_executable.filter(|_| named.is_none())];
        for path in candidates.into_iter().flatten() {
            match config_file::read(&path) {
                Ok(lines) => return self.assignments(path, lines),
                Err(error) if error.kind() == ErrorKind::NotFound && named.is_none() => {}
                Err(error) => {
                    (self.warnings).push(format!("{} is not used: {error}", path.display()))
                }
            }
        }
        Vec::new()
    }

    fn assignments(
        &mut self,
        path: PathBuf,
        lines: Vec<config_file::Line>,
    ) -> Vec<(String, Given)> {
        let mut assignments = Vec::new();
        for line in lines {
            let place = format!("{}:{}", path.display(), line.number);
            match line.assignment {
                Some((name, value)) => {
                    let (value, place) = (value.into(), Some(place));
                    assignments.push((name, Given { value, place }));
                }
                None => (self.warnings).push(format!("{place}: skipped, as it is not KEY=value")),
            }
        }
        self.config_file = Some(path);
        assignments
    }

    fn apply(&mut self, name: &str, value: &OsStr) -> Result<(), String> {
        if let Some(setting) = SETTINGS.iter().find(|setting| setting.name == name) {
            let spelled = value.to_string_lossy();
            self.settings.set(name, value).map_err(|expected| {
                format!("{name}={spelled:?} is ignored: the value must be {expected}")
            })?;
            self.given.insert(setting.name, spelled.into_owned());
            return Ok(());
        }
        if is_listed(HARMLESS, name) {
            return Ok(());
        }
        if is_listed(IGNORED, name) {
            // Turning off what we never do is no surprise to anyone.
            return match values::switch(value) {
                Ok(false) => Ok(()),
                _ => Err(format!("{name} has no effect in rankprof")),
            };
        }
        let hint = nearest_setting(name).map(|meant| format!("; did you mean {meant}?"));
        let (name, hint) = (name.escape_debug(), hint.unwrap_or_default());
        Err(format!("{name} is not a rankprof setting{hint}"))
    }
}

/// Whether an environment variable is addressed to a profiler.
pub fn is_ours(name: &str) -> bool {
    is_listed(
        &["TAU_", "RANKPROF_", "PROFILEDIR", "PROFILE_DIR", "TRACEDIR"],
        name,
    ) || is_listed(IGNORED, name)
        || (name.starts_with("COUNTER") && counter_variables().any(|known| known == name))
}

fn is_listed(list: &[&str], name: &str) -> bool {
    (list.iter()).any(|&entry| name == entry || (entry.ends_with('_') && name.starts_with(entry)))
}

fn nearest_setting(name: &str) -> Option<&'static str> {
    fn stem(name: &str) -> &str {
        let unprefixed = name.strip_prefix("TAU_");
        unprefixed
            .or(name.strip_prefix("RANKPROF_"))
            .unwrap_or(name)
    }
    let distances = SETTINGS.iter().map(|setting| {
        let distance = strsim::osa_distance(stem(name), stem(setting.name));
        (distance, setting.name)
    });
    let (distance, nearest) = distances.min()?;
    (distance <= 2).then_some(nearest)
}
