//! Cuts a profile down to one timer and what ran under it, as if that were the whole program.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use rankprof_profile::input::Block;
use rankprof_profile::kind::{THROTTLED_SUFFIX, TimerKind};
use rankprof_profile::{Definitions, ThreadProfile, Timer, TimerRow, Value, names};

pub const NO_CALL_PATHS: &str =
    "The profile has no call paths. TAU records them with TAU_CALLPATH=1.";
pub const CUT_CALL_PATHS: &str =
    "The call paths hold only their last frames. A larger TAU_CALLPATH_DEPTH keeps them whole.";

/// Whether paths start in mid-stack, as they do when TAU limits their depth.
pub fn paths_are_cut(timers: &[Timer]) -> bool {
    let paths = timers.iter().filter(|t| t.kind() == TimerKind::CallPath);
    let ends = paths.filter_map(|path| Some((path.frames().next()?, path.frames().last()?)));
    let (firsts, lasts): (HashSet<_>, HashSet<_>) = ends.filter(|(a, b)| a != b).unzip();
    !firsts.is_disjoint(&lasts)
}

/// A row of the subtree that a row of the profile adds to.
#[derive(Clone, Copy)]
struct Target {
    timer: u32,
    /// False for a recursive call, whose inclusive value is already in its caller's.
    is_outermost: bool,
}

pub struct Subtree {
    asked: String,
    root: Option<String>,
    definitions: Arc<Definitions>,
    positions: HashMap<String, u32>,
    /// For each timer of the profile.
    targets: Vec<Vec<Target>>,
}

impl Subtree {
    pub fn new(timer: &str) -> Self {
        Self {
            asked: timer.to_owned(),
            root: None,
            definitions: Arc::default(),
            positions: HashMap::new(),
            targets: Vec::new(),
        }
    }

    pub fn cut(&mut self, mut block: Block) -> Result<Block> {
        if self.targets.len() < block.definitions.timers.len() || self.targets.is_empty() {
            self.learn(&block.definitions)?;
        }
        for thread in &mut block.threads {
            self.cut_thread(thread);
        }
        block.definitions = Arc::clone(&self.definitions);
        Ok(block)
    }

    /// The subtree's names, once all blocks have been cut.
    pub fn finish(self) -> Result<Arc<Definitions>> {
        let asked = self.asked;
        ensure!(
            self.root.is_some(),
            "no timer is named {asked:?}; --filter finds one by a part of its name"
        );
        Ok(self.definitions)
    }

    fn learn(&mut self, profile: &Definitions) -> Result<()> {
        let has_paths = (profile.timers.iter()).any(|timer| timer.kind() == TimerKind::CallPath);
        ensure!(has_paths, "--under needs call paths. {NO_CALL_PATHS}");
        let are_cut = paths_are_cut(&profile.timers);
        ensure!(!are_cut, "--under needs whole paths. {CUT_CALL_PATHS}");
        Arc::make_mut(&mut self.definitions).metrics = profile.metrics.clone();

        // Where both exist the throttled twin wins, so that its group still causes a warning.
        let mut flat: BTreeMap<&str, &Timer> = BTreeMap::new();
        for timer in (profile.timers.iter()).filter(|timer| timer.kind() == TimerKind::Flat) {
            let known = flat.entry(unthrottled(&timer.name)).or_insert(timer);
            if timer.is_throttled() {
                *known = timer;
            }
        }
        if self.root.is_none() {
            self.root = find_timer(unthrottled(&self.asked), flat.keys().copied())?;
        }
        for timer in &profile.timers[self.targets.len()..] {
            let targets = self.targets_of(timer, &flat);
            self.targets.push(targets);
        }
        Ok(())
    }

    fn targets_of(&mut self, timer: &Timer, flat: &BTreeMap<&str, &Timer>) -> Vec<Target> {
        let frames = timer.frames().map(unthrottled);
        let frames: Vec<_> = (frames.skip_while(|&f| Some(f) != self.root.as_deref())).collect();
        let groups_of = |name| &flat.get(name).copied().unwrap_or(timer).groups;
        match (timer.kind(), &frames[..]) {
            (TimerKind::Flat, &[root]) => vec![self.target(root, groups_of(root), true)],
            (TimerKind::CallPath, &[root, ref between @ .., last]) => {
                let path = frames.join(names::PATH_SEPARATOR);
                let mut targets = vec![self.target(&path, &timer.groups, true)];
                // The root's own flat row has all its calls, the recursive ones too.
                if last != root {
                    targets.push(self.target(last, groups_of(last), !between.contains(&last)));
                }
                targets
            }
            (TimerKind::SamplePath, &[_, .., last]) => {
                let path = frames.join(names::PATH_SEPARATOR);
                let groups = timer.groups.split('|').next().unwrap_or_default().trim();
                vec![
                    self.target(&path, &timer.groups, true),
                    self.target(last, groups, true),
                ]
            }
            _ => Vec::new(),
        }
    }

    fn target(&mut self, name: &str, groups: &str, is_outermost: bool) -> Target {
        let timer = *self.positions.entry(name.to_owned()).or_insert_with(|| {
            let timers = &mut Arc::make_mut(&mut self.definitions).timers;
            let (name, groups) = (name.to_owned(), groups.to_owned());
            timers.push(Timer { name, groups });
            timers.len() as u32 - 1
        });
        Target {
            timer,
            is_outermost,
        }
    }

    fn cut_thread(&self, thread: &mut ThreadProfile) {
        let mut sums: BTreeMap<u32, (TimerRow, Vec<Value>)> = BTreeMap::new();
        for (row, values) in thread.rows() {
            for target in &self.targets[row.timer as usize] {
                let (sum, sums) = sums.entry(target.timer).or_default();
                sum.timer = target.timer;
                sum.calls += row.calls;
                sum.subroutines += row.subroutines;
                match (&mut sum.detail, &row.detail) {
                    (Some(all), Some(detail)) => all.merge(detail),
                    (first @ None, detail) => first.clone_from(detail),
                    (Some(_), None) => {}
                }
                sums.resize(values.len(), Value::default());
                for (sum, value) in sums.iter_mut().zip(values) {
                    sum.exclusive += value.exclusive;
                    if target.is_outermost {
                        sum.inclusive += value.inclusive;
                    }
                }
            }
        }
        let (timers, values): (Vec<_>, Vec<_>) = sums.into_values().unzip();
        (thread.timers, thread.values) = (timers, values.concat());
        // Both describe the whole run.
        thread.events.clear();
        thread.metadata.retain(|(name, _)| name != names::WORK_TIME);
    }
}

/// Call paths keep the name that a timer had before it was throttled.
pub fn unthrottled(name: &str) -> &str {
    name.trim_end_matches(THROTTLED_SUFFIX).trim()
}

/// The timer with this name, or the only one with it before its parameters and source location.
pub fn find_timer<'a>(
    asked: &str,
    mut names: impl Iterator<Item = &'a str> + Clone,
) -> Result<Option<String>> {
    if names.clone().any(|name| name == asked) {
        return Ok(Some(asked.to_owned()));
    }
    let continues = |rest: &str| {
        (rest.starts_with('(') || rest.starts_with(" [{")) && !rest.contains(names::PATH_SEPARATOR)
    };
    let mut matches = (&mut names).filter(|name| name.strip_prefix(asked).is_some_and(continues));
    match (matches.next(), matches.next()) {
        (Some(a), Some(b)) => bail!("{asked:?} may mean {a:?} or {b:?}; give the whole name"),
        (only, _) => Ok(only.map(str::to_owned)),
    }
}
