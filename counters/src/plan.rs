//! Decides once for a process which events go in which group, by trying them.

use std::io;

use rankprof_profile::kind::is_wall_clock;
use rankprof_profile::names::TIME_METRIC;

use crate::layout::Term;
use crate::names::{Meaning, meaning};
use crate::source::{MAX_GROUP, TIMES};
use crate::{Event, Formula, Layout, Metric, Source};

/// The slots of the CPU clock, which come first.
const CLOCK_SLOTS: usize = TIMES + 1;

/// What each thread opens.
#[derive(Debug)]
pub struct Plan {
    /// What its readings mean.
    pub layout: Layout,
    has_cpu_clock: bool,
    groups: Vec<Vec<Event>>,
}

/// Opens a group on its own, and tells whether it got onto the counters.
type Trial<'a> = &'a dyn Fn(&[Event]) -> io::Result<bool>;

impl Plan {
    /// Plans for these names and wall-clock time.
    pub fn new(names: &[String]) -> Self {
        Self::by_trial(names, &|events| {
            let mut running = 0;
            Source::group(events)?.read(|slot, value| {
                if slot == 1 {
                    running = value;
                }
            });
            Ok(running > 0)
        })
    }

    fn by_trial(names: &[String], trial: Trial) -> Self {
        let mut names: Vec<&str> = names.iter().map(String::as_str).collect();
        let clock = names.iter().position(|name| is_wall_clock(name));
        let clock = clock.map_or(TIME_METRIC, |at| names.remove(at));
        names.insert(0, clock);

        let mut plan = Self {
            layout: Layout::default(),
            has_cpu_clock: false,
            groups: Vec::new(),
        };
        let meanings = names.iter().map(|name| plan.admit(meaning(name)?, trial));
        let meanings: Vec<_> = meanings.collect();
        let metrics = names.iter().zip(meanings).map(|(&name, meaning)| Metric {
            name: name.to_owned(),
            formula: meaning.map_or_else(Formula::Unavailable, |meaning| plan.formula(meaning)),
        });
        plan.layout = Layout {
            metrics: metrics.collect(),
            width: plan.first_slot(plan.groups.len()),
        };
        plan
    }

    /// Makes room for all of a metric's events, or for none.
    fn admit(&mut self, meaning: Meaning, trial: Trial) -> Result<Meaning, String> {
        self.has_cpu_clock |= matches!(meaning, Meaning::CpuClock);
        if let Meaning::Sum(terms) = &meaning {
            for &(_, event) in terms {
                trial(&[event]).map_err(|error| event.explain(&error))?;
            }
            terms
                .iter()
                .for_each(|&(_, event)| self.place(event, trial));
        }
        Ok(meaning)
    }

    /// Software events stay apart, so that they are never off with a group that waits its turn.
    fn place(&mut self, event: Event, trial: Trial) {
        if self.groups.iter().any(|group| group.contains(&event)) {
            return;
        }
        let has_room = |group: &&mut Vec<Event>| {
            group.len() < MAX_GROUP
                && group[0].is_hardware() == event.is_hardware()
                && trial(&[&group[..], &[event]].concat()).unwrap_or(false)
        };
        match self.groups.iter_mut().find(has_room) {
            Some(group) => group.push(event),
            None => self.groups.push(vec![event]),
        }
    }

    fn first_slot(&self, group: usize) -> usize {
        let earlier = self.groups[..group].iter().map(|group| TIMES + group.len());
        usize::from(self.has_cpu_clock) * CLOCK_SLOTS + earlier.sum::<usize>()
    }

    fn formula(&self, meaning: Meaning) -> Formula {
        let term = |weight, source, member| Term {
            weight,
            source,
            slot: source + TIMES + member,
        };
        let placed = |(weight, event): (f64, Event)| {
            self.groups.iter().enumerate().find_map(|(at, group)| {
                let member = group.iter().position(|&member| member == event)?;
                Some(term(weight, self.first_slot(at), member))
            })
        };
        match meaning {
            Meaning::WallClock => Formula::WallClock,
            Meaning::CpuClock => Formula::Sum(vec![term(1e-3, 0, 0)]),
            Meaning::Sum(terms) => Formula::Sum(terms.into_iter().filter_map(placed).collect()),
        }
    }

    /// Opens the calling thread's sources. Each comes with its slots, or else with a cause and cure.
    pub fn open(&self) -> impl Iterator<Item = Result<(std::ops::Range<usize>, Source), String>> {
        let clock = self.has_cpu_clock.then(|| {
            let source = Source::cpu_clock().map_err(|error| error.to_string())?;
            Ok((0..CLOCK_SLOTS, source))
        });
        let groups = self.groups.iter().enumerate().map(|(at, group)| {
            let source = Source::group(group).map_err(|error| group[0].explain(&error))?;
            Ok((self.first_slot(at)..self.first_slot(at + 1), source))
        });
        clock.into_iter().chain(groups)
    }

    /// One sentence for each cause that keeps metrics from being counted.
    pub fn problems(&self) -> Vec<String> {
        let mut causes: Vec<(&str, Vec<String>)> = Vec::new();
        for Metric { name, formula } in &self.layout.metrics {
            if let Formula::Unavailable(cause) = formula {
                let name = name.escape_debug().to_string();
                match causes.iter_mut().find(|(known, _)| known == cause) {
                    Some((_, names)) => names.push(name),
                    None => causes.push((cause, vec![name])),
                }
            }
        }
        let sentence =
            |(cause, names): (_, Vec<_>)| format!("cannot count {}: {cause}", names.join(", "));
        causes.into_iter().map(sentence).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn events_that_do_not_fit_go_to_another_group() {
        let names = "r1 cs r2 bgq_timers r3 r9 r01 CPU_TIME faults".split(' ');
        // Three fit on paper, but a watchdog holds one of the counters.
        let plan =
            Plan::by_trial(
                &names.map(String::from).collect::<Vec<_>>(),
                &|events| match events.iter().any(|event| event.config[0] == 9) {
                    true => Err(io::Error::from_raw_os_error(libc::EBUSY)),
                    false => Ok(events.len() <= 2),
                },
            );
        let codes = |group: &Vec<Event>| group.iter().map(|event| event.config[0]).collect();
        let groups: Vec<Vec<u64>> = plan.groups.iter().map(codes).collect();
        assert_eq!(groups, [vec![1, 2], vec![3, 2], vec![3]]);
        assert_eq!(
            plan.problems(),
            ["cannot count r9: another program holds the counters; stop it"]
        );

        let grown = [0, 0, 1500, 8, 4, 10, 20, 8, 8, 30, 40, 8, 2, 50].map(f64::from);
        assert_eq!(plan.layout.width, grown.len());
        let metrics = plan.layout.metrics.iter();
        let values = metrics.map(|m| format!("{}={}", m.name, m.formula.value(7.0, &grown)));
        assert_eq!(
            values.collect::<Vec<_>>().join(" "),
            "bgq_timers=7 r1=20 cs=30 r2=40 r3=200 r9=NaN r01=20 CPU_TIME=1.5 faults=40"
        );
    }
}
