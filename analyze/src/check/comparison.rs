//! The runs of both sides, lined up and made comparable.

use std::collections::HashMap;

use anyhow::{Result, bail, ensure};
use clap::ValueEnum;

use super::folding::{Folder, Part};
use super::rules::{Allowance, Rules};
use crate::compare::change::Sides;
use crate::compare::gauge::drop_time_outside_work;
use crate::compare::saved::{SMALL, Smallness};
use crate::compare::{Aspect, Grain, Metric, Sample, Series, Varying, align, differences};
use crate::output::printable;
use crate::verdict::trust;

pub struct Comparison<'a> {
    /// Those of the baseline, which may be none, then those of the candidate.
    pub runs: Vec<&'a Sample>,
    pub sides: Sides,
    /// The flat timers as recorded, within the work.
    pub timers: Vec<Series>,
    /// The call paths as recorded, if the runs have them.
    pub paths: Vec<Series>,
    /// What covers the run once: whole call paths if there are any, and else flat timers.
    pub parts: Vec<Part>,
    pub has_whole_paths: bool,
    /// Whether the runs were made in rounds, with one of each side.
    pub is_paired: bool,
    /// For each function, the positions of its parts.
    parts_of: HashMap<usize, Vec<usize>>,
}

impl<'a> Comparison<'a> {
    pub fn new(baseline: &'a [Sample], candidate: &'a [Sample], rules: &Rules) -> Result<Self> {
        let mut runs = Vec::from_iter(baseline.iter().chain(candidate));
        ensure_comparable(&runs, rules)?;
        let sides = [0..baseline.len(), baseline.len()..runs.len()];
        for side in sides.clone() {
            runs[side].sort_by_key(|it| it.run.started);
        }
        let is_paired = is_paired(runs.split_at(baseline.len()));
        let mut timers = align(&runs, Grain::Timers);
        let mut paths = match Grain::finest(&runs) {
            Grain::Paths => align(&runs, Grain::Paths),
            Grain::Timers => Vec::new(),
        };
        for side in [0, 1] {
            prune_alike(&runs, &sides, side, rules, &mut timers, &mut paths)?;
        }
        drop_time_outside_work(&mut timers, &runs);
        drop_time_outside_work(&mut paths, &runs);

        let has_whole_paths = !paths.is_empty() && runs[0].cut_at.is_none();
        let metric = Metric::common(&runs, None)?;
        let folder = Folder::new(&timers, &metric, &sides);
        let covering = if has_whole_paths { &paths } else { &timers }.clone();
        let parts = match has_whole_paths {
            _ if baseline.is_empty() => covering.into_iter().map(Part::new).collect(),
            true => folder.paths(covering),
            false => folder.timers(covering),
        };
        let mut parts_of: HashMap<_, Vec<_>> = HashMap::new();
        for (at, part) in parts.iter().enumerate() {
            parts_of.entry(part.series.function()).or_default().push(at);
        }
        Ok(Self {
            runs,
            sides,
            timers,
            paths,
            parts,
            has_whole_paths,
            is_paired,
            parts_of,
        })
    }

    pub fn parts_of(&self, timer: &Series) -> impl Iterator<Item = &Part> {
        let positions = self.parts_of.get(&timer.function()).into_iter().flatten();
        positions.map(|&at| &self.parts[at])
    }

    /// A flat timer with what was folded into any of its paths.
    pub fn with_folded(&self, timer: &Series, is_wanted: impl Fn(&Series) -> bool) -> Part {
        let mut part = Part::new(timer.clone());
        let folded = self.parts_of(timer).flat_map(|it| &it.folded);
        let others = folded.filter(|it| it.function() != timer.function() && is_wanted(it));
        others.for_each(|callee| part.fold(callee.clone()));
        part
    }

    /// What a reader of any verdict should know about these runs.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = differences(&self.runs, Varying::Program);
        warnings.extend(self.runs.iter().find_map(|it| trust::coverage(&it.run)));
        let [baseline, candidate] = self.sides.clone().map(|side| &self.runs[side]);
        let arguments = |runs: &[&'a Sample]| {
            let command = runs.first()?.run.command.as_deref()?;
            let end = if command.starts_with('\'') { "' " } else { " " };
            Some(command.split_once(end).unwrap_or_default().1)
        };
        if let Some((before, after)) = arguments(baseline).zip(arguments(candidate))
            && before != after
        {
            warnings.push(format!(
                "The program's arguments differ: {before:?} and {after:?}."
            ));
        }
        warnings
    }

    /// A warning, if one side's runs were all made before the other's.
    pub fn not_interleaved(&self) -> Option<String> {
        let [baseline, candidate] = self.sides.clone().map(|side| &self.runs[side]);
        let span = |runs: &[&Sample]| {
            let starts = || runs.iter().filter_map(|it| it.run.started);
            starts()
                .min()
                .zip(starts().max())
                .filter(|_| runs.len() > 1)
        };
        let (a, b) = span(baseline).zip(span(candidate))?;
        let risk = "so a change in the machine's speed between them looks like one in the code";
        (a.1 < b.0 || b.1 < a.0)
            .then(|| format!("The two sides' runs were not interleaved, {risk}."))
    }
}

/// Each side's runs must be in the order of their starts.
fn is_paired((baseline, candidate): (&[&Sample], &[&Sample])) -> bool {
    let round = |(a, b): (&&Sample, &&Sample)| {
        let (a, b) = a.run.started.zip(b.run.started)?;
        Some([a.min(b), a.max(b)])
    };
    let rounds: Option<Vec<_>> = baseline.iter().zip(candidate).map(round).collect();
    baseline.len() == candidate.len() && rounds.is_some_and(|it| it.concat().is_sorted())
}

/// Refuses runs whose times say nothing about each other, unless the user allows them.
pub fn ensure_comparable(runs: &[&Sample], rules: &Rules) -> Result<()> {
    Sample::ensure_distinct(runs)?;
    if let Some(gap) = runs.iter().find_map(|it| gap(it))
        && !rules.allows(Allowance::Partial)
    {
        bail!("{gap} --allow partial judges it anyway");
    }
    for (aspect, allowance) in [
        (Aspect::Ranks, Allowance::Ranks),
        (Aspect::Threads, Allowance::Threads),
        (Aspect::Hosts, Allowance::Hosts),
        (Aspect::Cpu, Allowance::Cpu),
    ] {
        if let Some(difference) = aspect.difference(runs)
            && let Some(word) = allowance.to_possible_value()
            && !rules.allows(allowance)
        {
            let word = word.get_name();
            bail!("the runs differ in {difference}. --allow {word} compares them anyway");
        }
    }
    Ok(())
}

/// A sentence on why the profile is not that of a whole job, if it is not.
pub fn gap(sample: &Sample) -> Option<String> {
    let early = sample.run.incomplete.iter().map(|note| {
        let (ranks, reason) = (trust::named(&note.ranks), printable(&note.text));
        format!("Incomplete on {ranks} ({reason}).")
    });
    let gap = trust::absences(&sample.run).chain(early).next()?;
    Some(format!("{}: {gap}", sample.input.display()))
}

/// Leaves out of the other side what a baseline file on this side has left out.
fn prune_alike(
    runs: &[&Sample],
    sides: &Sides,
    side: usize,
    rules: &Rules,
    timers: &mut Vec<Series>,
    paths: &mut Vec<Series>,
) -> Result<()> {
    let own = &runs[sides[side].clone()];
    let Some((file, kept)) = (own.iter()).find_map(|it| Some((it, it.pruned_except.as_ref()?)))
    else {
        return Ok(());
    };
    let smallness = Smallness::new(timers, runs, sides[1 - side].clone());
    // With a margin, since noise may have lifted it over the line.
    let was_pruned = |it: &Series| !it.is_in(&sides[side]) && smallness.share(it) < 2.0 * SMALL;
    for gate in rules
        .gates
        .iter()
        .filter(|gate| gate.is_relative() || side == 1)
    {
        let mut named = if gate.timer.is_path() {
            &*paths
        } else {
            &*timers
        }
        .iter();
        ensure!(
            kept.contains(&gate.timer.text)
                || !named.any(|it| gate.timer.matches(&it.name) && was_pruned(it)),
            "{}: the file left out small timers, and {:?} gates some; save it again with these --rules",
            file.input.display(),
            gate.timer.text
        );
    }
    let is_gated = |it: &Series| rules.gates.iter().any(|gate| gate.timer.matches(&it.name));
    timers.retain(|it| !was_pruned(it) || is_gated(it));
    paths.retain(|it| !was_pruned(it) || is_gated(it));
    Ok(())
}
