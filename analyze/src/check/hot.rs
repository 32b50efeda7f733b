//! The rows that a check picks by itself.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use rankprof_profile::activity::MpiCall;

use super::folding::{Part, growth, has_same_calls, typical};
use super::rows::{Chooser, Kind, MAJOR_SHARE, Row, short_name};
use super::rules::Allowance;
use crate::compare::change::WHOLE_RUN;
use crate::compare::gauge::{Basis, Gauge, Whole};
use crate::compare::{Role, Series};
use crate::verdict::words::brief;

/// A path with this much of a timer stands for all of it.
const NEARLY_ALL: f64 = 0.9;

impl<'a> Chooser<'a> {
    pub(super) fn hot(&mut self, gauge: &Gauge, gates: &[Row]) -> Result<Vec<Row<'a>>> {
        let whole = self.whole(gauge)?;
        let candidates = match gauge.metric() {
            Some(_) => self.timed(gauge),
            None => self.counted(),
        };
        let has_own_rule = |series: &Series| {
            let alike = gates.iter().filter(|row| row.gauge.name() == gauge.name());
            let mut gates = alike.filter_map(|row| row.gate);
            gates.any(|gate| gate.is_relative() && gate.timer.matches(&series.name))
        };
        let is_open = |(_, part): &(Kind, Part)| {
            let series = &part.series;
            let spins =
                series.role == Role::MayWait && gauge.metric().is_some() && !gauge.is_wall_clock();
            series.role != Role::OutsideWork
                && !spins
                && !self.is_ignored(series)
                && !has_own_rule(series)
        };
        let rows = candidates.into_iter().filter(is_open);
        let rows = rows.map(|(kind, part)| self.row(kind, gauge, part, &whole));
        let floor = self.rules.floor();
        let mut rows = Vec::from_iter(rows.filter(|row| row.share() > floor));
        if gauge.metric().is_some() {
            rows.extend(self.vanished(gauge, &whole));
            let measure = |basis| Some(self.measure(basis, whole.values(basis)?, &whole));
            rows.push(Row {
                name: WHOLE_RUN.to_owned(),
                kind: Kind::Whole,
                gate: None,
                gauge: gauge.clone(),
                part: None,
                limit: self.usual_limit(),
                measures: Basis::of_calls().filter_map(measure).collect(),
                obstacle: None,
            });
        }
        Ok(rows)
    }

    /// Each part, and each timer that no one part stands for.
    fn timed(&self, gauge: &Gauge) -> Vec<(Kind, Part)> {
        let (comparison, mut all) = (self.comparison, Vec::new());
        let sides = &comparison.sides;
        let folded = comparison.parts.iter().flat_map(|it| &it.folded);
        let folded: HashSet<_> = folded.map(Series::function).collect();
        for timer in &comparison.timers {
            let parts = Vec::from_iter(comparison.parts_of(timer));
            let [before, after] = typical(gauge, timer, sides).map(|it| NEARLY_ALL * it);
            let stands_for_it = |part: &&Part| {
                let [own_before, own_after] = typical(gauge, &part.series, sides);
                own_before >= before && own_after >= after
            };
            // A sum would bring back what is ignored under some callers.
            let has_sum = parts.len() > 1
                && !parts.iter().any(stands_for_it)
                && !parts.iter().any(|it| self.is_ignored(&it.series))
                && !folded.contains(&timer.function());
            // Calls that have only moved to another caller are judged in the sum.
            let is_same_work = has_sum && has_same_calls(timer, sides);
            let stayed = |part: &&Part| !is_same_work || has_same_calls(&part.series, sides);
            all.extend(
                parts
                    .into_iter()
                    .filter(stayed)
                    .map(|it| (Kind::Hot, it.clone())),
            );
            all.extend(has_sum.then(|| (Kind::Sum, comparison.with_folded(timer, |_| true))));
        }
        all
    }

    /// The timers whose counts mean the same on both sides.
    fn counted(&mut self) -> Vec<(Kind, Part)> {
        let (comparison, mut all) = (self.comparison, Vec::new());
        for timer in &comparison.timers {
            let is_mpi = timer.readings.iter().flatten().any(|it| it.timer.is_mpi());
            if timer.is_throttled() {
                let name = brief(&timer.name);
                self.warnings.push(format!(
                    "{name} is throttled, so its counts are not compared."
                ));
            } else if (is_mpi && !MpiCall::named(&timer.name).polls())
                || (!is_mpi && timer.is_in(&comparison.sides[0]))
            {
                all.push((Kind::Hot, Part::new(timer.clone())));
            }
        }
        all
    }

    /// Warns of each hot timer that the candidate lacks. A large one whose time is nowhere to be
    /// found may mean that the program skipped its work, which is no pass.
    fn vanished(&mut self, gauge: &Gauge, whole: &Whole) -> Vec<Row<'a>> {
        let (comparison, mut rows) = (self.comparison, Vec::new());
        let sides = &comparison.sides;
        let mut hosts: HashMap<usize, Vec<&Part>> = HashMap::new();
        for part in &comparison.parts {
            for callee in &part.folded {
                hosts.entry(callee.function()).or_default().push(part);
            }
        }
        for timer in comparison.timers.iter().filter(|it| !it.is_in(&sides[1])) {
            let mut row = self.row(Kind::Hot, gauge, Part::new(timer.clone()), whole);
            if row.share() <= self.rules.floor()
                || timer.role == Role::OutsideWork
                || self.is_ignored(timer)
            {
                continue;
            }
            let hosts = hosts.get(&timer.function()).map_or(&[][..], |it| it);
            let change: f64 = hosts
                .iter()
                .map(|it| growth(gauge, &it.series, sides))
                .sum();
            let is_found = !hosts.is_empty() && change > 0.5 * growth(gauge, timer, sides);
            let name = brief(&timer.name);
            if is_found {
                let host = short_name(&hosts[0].series.name);
                self.warnings.push(format!(
                    "{name} has vanished, as if inlined or renamed, and is judged as part of {host}."
                ));
            } else if row.share() < MAJOR_SHARE
                || row.may_wait()
                || self.rules.allows(Allowance::Vanished)
            {
                self.warnings
                    .push(format!("{name} has vanished, and so has its time."));
            } else {
                let advice =
                    "If the candidate still does all its work, --allow vanished accepts that";
                row.obstacle = Some(format!("It has vanished, and so has its time. {advice}."));
                rows.push(row);
            }
        }
        rows
    }
}
