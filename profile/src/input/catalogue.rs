//! Gives each name that a reader meets one position, and puts rows in the order of those.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::error::Fault;
use crate::limits::{ALL_NAME_BYTES, GROUP_BYTES, METRICS, NAME_BYTES, NAMES};
use crate::{Definitions, Renumbering, ThreadProfile, Timer};

#[derive(Clone, Default)]
pub(crate) struct Catalogue {
    definitions: Arc<Definitions>,
    timers: FxHashMap<String, u32>,
    events: FxHashMap<String, u32>,
    bytes: usize,
}

impl Catalogue {
    pub(crate) fn definitions(&self) -> Arc<Definitions> {
        Arc::clone(&self.definitions)
    }

    pub(crate) fn metrics(&self) -> &[String] {
        &self.definitions.metrics
    }

    /// Adds a metric that is not there yet.
    pub(crate) fn add_metric(&mut self, name: &str) -> Result<(), Fault> {
        METRICS.check(self.metrics().len() + 1)?;
        if self.metrics().iter().any(|known| known == name) {
            return Err(format!("the metric {name} comes twice").into());
        }
        self.admit(name, 0)?;
        let definitions = Arc::make_mut(&mut self.definitions);
        definitions.metrics.push(name.to_owned());
        Ok(())
    }

    /// A timer is in every group that any thread has it in: old files mark throttling so.
    pub(crate) fn timer(&mut self, name: &str, groups: &str) -> Result<u32, Fault> {
        let position = match self.timers.get(name) {
            Some(&position) => position,
            None => {
                let position = self.admit(name, self.timers.len())?;
                self.timers.insert(name.to_owned(), position);
                let (name, groups) = (name.to_owned(), String::new());
                let definitions = Arc::make_mut(&mut self.definitions);
                definitions.timers.push(Timer { name, groups });
                position
            }
        };
        self.add_groups(position, groups)?;
        Ok(position)
    }

    pub(crate) fn event(&mut self, name: &str) -> Result<u32, Fault> {
        if let Some(&position) = self.events.get(name) {
            return Ok(position);
        }
        let position = self.admit(name, self.events.len())?;
        self.events.insert(name.to_owned(), position);
        let definitions = Arc::make_mut(&mut self.definitions);
        definitions.events.push(name.to_owned());
        Ok(position)
    }

    /// Adds timers and user events, and tells where they are now.
    pub(crate) fn learn(&mut self, names: &Definitions) -> Result<Renumbering, Fault> {
        let mut ids = Renumbering::default();
        for timer in &names.timers {
            ids.timers.push(self.timer(&timer.name, &timer.groups)?);
        }
        for name in &names.events {
            ids.events.push(self.event(name)?);
        }
        Ok(ids)
    }

    /// Takes in what was read beside this catalogue, and corrects the rows that refer to it.
    pub(crate) fn adopt(
        &mut self,
        additions: Additions,
        threads: &mut [ThreadProfile],
    ) -> Result<(), Fault> {
        for (position, groups) in &additions.groups {
            self.add_groups(*position, groups)?;
        }
        let ids = self.learn(&additions.names.definitions)?;
        if ids.timers.is_empty() && ids.events.is_empty() {
            return Ok(());
        }
        let place = |id: u32, ids: &[u32]| id.checked_sub(NEW).map_or(id, |at| ids[at as usize]);
        for thread in threads {
            let timer = |id| place(id, &ids.timers);
            renumber(thread, timer, |id| place(id, &ids.events));
        }
        Ok(())
    }

    /// Gives the position after `known` names, if the limits allow it.
    fn admit(&mut self, name: &str, known: usize) -> Result<u32, Fault> {
        self.bytes = ALL_NAME_BYTES.check(self.bytes + NAME_BYTES.check(name.len())?)?;
        Ok(NAMES.check(known + 1)? as u32 - 1)
    }

    fn has_groups(&self, timer: u32, groups: &str) -> bool {
        let timer = &self.definitions.timers[timer as usize];
        timer.groups == groups || each_group(groups).all(|group| timer.in_group(group))
    }

    fn add_groups(&mut self, timer: u32, groups: &str) -> Result<(), Fault> {
        if self.has_groups(timer, groups) {
            return Ok(());
        }
        let timer = &mut Arc::make_mut(&mut self.definitions).timers[timer as usize];
        for group in each_group(groups) {
            if !timer.in_group(group) {
                let separator = if timer.groups.is_empty() { "" } else { "|" };
                timer.groups.extend([separator, group]);
                GROUP_BYTES.check(timer.groups.len())?;
                self.bytes = ALL_NAME_BYTES.check(self.bytes + group.len())?;
            }
        }
        Ok(())
    }
}

fn each_group(groups: &str) -> impl Iterator<Item = &str> {
    (groups.split('|').map(str::trim)).filter(|group| !group.is_empty())
}

/// The ids of [`Additions`] start here, above any position.
const NEW: u32 = 1 << 31;

/// The names that a catalogue lacks. Ranks are read side by side with one of these each, and
/// adopted in order, so that positions do not depend on who was first.
#[derive(Default)]
pub(crate) struct Additions {
    names: Catalogue,
    groups: Vec<(u32, String)>,
}

/// A catalogue that others read too, and one reader's additions to it.
pub(crate) struct Lookup<'a> {
    known: &'a Catalogue,
    pub(crate) additions: Additions,
}

impl<'a> Lookup<'a> {
    pub(crate) fn new(known: &'a Catalogue) -> Self {
        let additions = Additions::default();
        Self { known, additions }
    }

    pub(crate) fn timer(&mut self, name: &str, groups: &str) -> Result<u32, Fault> {
        let Some(&position) = self.known.timers.get(name) else {
            return Ok(NEW + self.additions.names.timer(name, groups)?);
        };
        if !self.known.has_groups(position, groups) {
            self.additions.groups.push((position, groups.to_owned()));
        }
        Ok(position)
    }

    pub(crate) fn event(&mut self, name: &str) -> Result<u32, Fault> {
        match self.known.events.get(name) {
            Some(&position) => Ok(position),
            None => Ok(NEW + self.additions.names.event(name)?),
        }
    }
}

/// Changes the ids in a thread's rows, and sorts them.
pub(crate) fn renumber(
    thread: &mut ThreadProfile,
    timer: impl Fn(u32) -> u32,
    event: impl Fn(u32) -> u32,
) {
    (thread.timers.iter_mut()).for_each(|row| row.timer = timer(row.timer));
    (thread.events.iter_mut()).for_each(|row| row.event = event(row.event));
    sort_rows(thread);
}

/// Rows of one name keep their order.
pub(crate) fn sort_rows(thread: &mut ThreadProfile) {
    thread.events.sort_by_key(|row| row.event);
    if thread.timers.is_sorted_by_key(|row| row.timer) {
        return;
    }
    let mut values: Vec<_> = (thread.rows().map(|(row, values)| (row.timer, values))).collect();
    values.sort_by_key(|&(timer, _)| timer);
    let mut sorted = Vec::with_capacity(thread.values.len());
    values.iter().for_each(|(_, values)| sorted.extend(*values));
    thread.values = sorted;
    thread.timers.sort_by_key(|row| row.timer);
}
