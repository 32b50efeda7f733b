//! The rows of the timers that the rules name.

use anyhow::{Result, ensure};

use super::folding::Part;
use super::rows::{Chooser, Kind, Limit, Row, short_name, some_of};
use super::rules::Gate;
use crate::compare::gauge::{Basis, Gauge};
use crate::compare::{Role, Series};

impl<'a> Chooser<'a> {
    /// All that a gate names, added up. `None` if that is nothing.
    fn gated(&self, gate: &Gate, gauge: &Gauge) -> Option<(Part, usize)> {
        let comparison = self.comparison;
        let is_named = |it: &&Series| gate.timer.matches(&it.name);
        let is_exclusive = matches!(gauge, Gauge::Exclusive(_));
        let plain = |it: &Series| Part::new(it.clone());
        let mut parts = Vec::new();
        if gate.timer.is_path() {
            let is_named = |it: &&Part| is_named(&&it.series);
            parts.extend(comparison.parts.iter().filter(is_named).cloned());
        } else {
            let timers = comparison.timers.iter().filter(is_named);
            // A callee that is named too must not count twice.
            let is_extra = |callee: &Series| is_exclusive && !is_named(&callee);
            parts.extend(timers.map(|it| comparison.with_folded(it, is_extra)));
        }
        let count = parts.len();
        let may_nest = gate.inclusive && count > 1 && comparison.has_whole_paths;
        if may_nest || (count == 0 && gate.timer.is_path()) {
            let is_outermost = |it: &&Series| !gate.inclusive || !gate.timer.is_above(&it.name);
            let paths = comparison
                .paths
                .iter()
                .filter(is_named)
                .filter(is_outermost);
            parts = paths.map(plain).collect();
        }
        let mut sum = parts.pop()?;
        for part in &parts {
            sum.add(part);
            // Only a sum of nothing but waits is one.
            if part.series.role != sum.series.role {
                sum.series.role = Role::Works;
            }
        }
        Some((sum, count))
    }

    pub(super) fn of_gate(&mut self, gate: &'a Gate) -> Result<Vec<Row<'a>>> {
        let (comparison, text) = (self.comparison, &gate.timer.text);
        let gauge = Gauge::named(
            &comparison.runs,
            gate.metric.as_deref().map(str::trim),
            gate.inclusive,
        )?;
        let gated = self.gated(gate, &gauge);
        gate.timer
            .ensure_match(gated.is_some() || gate.optional, &comparison.timers)?;
        let budget = gate.budget.map(|it| it.in_unit(gauge.unit())).transpose()?;
        let Some((part, count)) = gated else {
            self.warnings
                .push(format!("The optional gate {text:?} matches nothing."));
            return Ok(Vec::new());
        };
        let series = &part.series;
        gauge.totals(series, &comparison.runs)?;
        let has_bytes = series
            .readings
            .iter()
            .flatten()
            .any(|it| it.bytes.is_some());
        ensure!(
            has_bytes || !matches!(gauge, Gauge::Bytes),
            "no run recorded bytes for {text:?}"
        );

        let all = if gate.timer.is_path() {
            &comparison.paths
        } else {
            &comparison.timers
        };
        let gone = (all.iter())
            .filter(|it| gate.timer.matches(&it.name) && !it.is_in(&comparison.sides[1]));
        let gone = some_of(gone.map(|it| short_name(&it.name)));
        if !gone.is_empty() && series.is_in(&comparison.sides[1]) {
            self.warnings.push(format!(
                "Of the timers that {text:?} gates, the candidate never ran {gone}."
            ));
        }

        let whole = self.whole(&gauge)?;
        let growth = Limit::Growth {
            tolerance: gate.tolerance.or(self.rules.tolerance).map(|it| it.0),
            floor: gate.floor.map_or(0.0, |it| it.0),
        };
        let limits = gate.is_relative().then_some(growth).into_iter();
        let mut rows = Vec::new();
        for limit in limits.chain(budget.map(Limit::Budget)) {
            let mut row = self.row(Kind::Gate, &gauge, part.clone(), &whole);
            if let (Limit::Budget(_), Some(values)) =
                (limit, gauge.values(series, Basis::SlowestRank))
            {
                // Bytes are known only for all ranks together.
                let basis = if matches!(gauge, Gauge::Bytes) {
                    Basis::AllCalls
                } else {
                    Basis::SlowestRank
                };
                row.measures = vec![self.measure(basis, &values, &whole)];
            }
            let is_new =
                matches!(limit, Limit::Growth { .. }) && !series.is_in(&comparison.sides[0]);
            let absence = match series.is_in(&comparison.sides[1]) {
                false => Some("The candidate never ran it: it is inlined, renamed or gone"),
                true => is_new.then_some("The baseline never ran it"),
            };
            if let Some(absence) = absence.filter(|_| gate.optional) {
                self.warnings.push(format!(
                    "The optional gate {text:?} is not judged. {absence}."
                ));
                continue;
            }
            let throttled =
                "It is throttled, so its values are too low. TAU_THROTTLE=0 measures every call.";
            row.obstacle = (absence
                .map(|it| format!("{it}. Change the gate, or make it optional.")))
            .or(series.is_throttled().then(|| throttled.to_owned()));
            if count > 1 {
                row.name.clone_from(text);
            }
            (row.gate, row.limit) = (Some(gate), limit);
            rows.push(row);
        }
        Ok(rows)
    }
}
