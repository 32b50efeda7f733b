//! Turns the file's ids, which may be private to a thread or name one timer twice, into positions
//! in one set of definitions.

use std::collections::HashMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::cursor::Cursor;
use crate::error::Fault;
use crate::input::parts::renumber;
use crate::{Definitions, Renumbering, ThreadProfile, Timer, limits};

/// Metrics, timers and user events each count their ids apart.
#[derive(Clone, Copy)]
pub(super) enum Space {
    Metric,
    Timer,
    Event,
}

impl Space {
    pub(super) fn noun(self) -> &'static str {
        ["metric", "timer", "user event"][self as usize]
    }
}

/// The ids that hold for one thread, or for all.
#[derive(Clone, Default)]
pub(super) struct Ids([Positions; 3]);

/// Writers count ids up from 0, and a list is quicker than a map.
#[derive(Clone, Default)]
struct Positions {
    from_zero: Vec<u32>,
    others: FxHashMap<u32, u32>,
}

impl Ids {
    #[inline]
    pub(super) fn position(&self, space: Space, id: u32) -> Option<u32> {
        let Positions { from_zero, others } = &self.0[space as usize];
        from_zero.get(id as usize).or_else(|| others.get(&id)).copied()
    }

    /// Gives the position that the id had, if any.
    fn define(&mut self, space: Space, id: u32, position: u32) -> Option<u32> {
        let earlier = self.position(space, id);
        let Positions { from_zero, others } = &mut self.0[space as usize];
        match earlier {
            None if id as usize == from_zero.len() => from_zero.push(position),
            None => drop(others.insert(id, position)),
            Some(_) => {}
        }
        earlier
    }
}

/// Every name in the file, once. A copy is cheap until it gains a name.
#[derive(Clone, Default)]
pub(super) struct Names {
    pub(super) definitions: Arc<Definitions>,
    /// Set once rows have been read, since each holds a value for every metric.
    pub(super) metrics_fixed: bool,
    positions: Arc<[HashMap<String, u32>; 3]>,
    bytes: usize,
}

impl Names {
    /// Reads the content of `<definitions>` into `ids`.
    pub(super) fn read(&mut self, cursor: &mut Cursor, ids: &mut Ids) -> Result<(), Fault> {
        while let Some(tag) = cursor.child()? {
            let space = match tag.name() {
                "metric" => Space::Metric,
                "event" => Space::Timer,
                "userevent" => Space::Event,
                _ => {
                    cursor.skip()?;
                    continue;
                }
            };
            let id: u32 = cursor.attribute(&tag, "id")?;
            let (mut name, mut groups) = (None, "".into());
            while let Some(field) = cursor.child()? {
                match field.name() {
                    "name" => name = Some(cursor.text()?),
                    "group" => groups = cursor.text()?,
                    _ => cursor.skip()?,
                }
            }
            let noun = space.noun();
            let name = name.ok_or_else(|| cursor.fault(format!("{noun} {id} has no name")))?;
            let position = self.position_of(space, name.trim_ascii(), groups.trim_ascii());
            let position = position.map_err(|cause| cursor.fault(cause))?;
            let earlier = ids.define(space, id, position);
            if earlier.is_some_and(|earlier| earlier != position) {
                return Err(cursor.fault(format!("{noun} {id} is defined with two names")));
            }
        }
        Ok(())
    }

    /// Learns the names of a span, which began as a copy of the head's, and renumbers its threads.
    pub(super) fn adopt(
        &mut self,
        span: &Self,
        threads: &mut [ThreadProfile],
    ) -> Result<(), Fault> {
        if !Arc::ptr_eq(&self.definitions, &span.definitions) {
            let (theirs, mut ids) = (&span.definitions, Renumbering::default());
            for name in &theirs.metrics {
                ids.metrics.push(self.position_of(Space::Metric, name, "")?);
            }
            for Timer { name, groups } in &theirs.timers {
                ids.timers
                    .push(self.position_of(Space::Timer, name, groups)?);
            }
            for name in &theirs.events {
                ids.events.push(self.position_of(Space::Event, name, "")?);
            }
            for thread in threads {
                renumber(thread, &ids, self.definitions.metrics.len());
            }
        }
        self.metrics_fixed = true;
        Ok(())
    }

    fn position_of(&mut self, space: Space, name: &str, groups: &str) -> Result<u32, Fault> {
        let known = &self.positions[space as usize];
        if let Some(&position) = known.get(name) {
            return Ok(position);
        }
        if matches!(space, Space::Metric) {
            limits::METRICS.check(known.len() + 1)?;
            if self.metrics_fixed {
                return Err(format!("the first thread did not measure the metric {name}").into());
            }
        }
        let position = limits::NAMES.check(known.len())? as u32;
        let bytes =
            limits::NAME_BYTES.check(name.len())? + limits::NAME_BYTES.check(groups.len())?;
        self.bytes = limits::ALL_NAME_BYTES.check(self.bytes + bytes)?;
        let (name, groups) = (name.to_owned(), groups.to_owned());
        Arc::make_mut(&mut self.positions)[space as usize].insert(name.clone(), position);
        let definitions = Arc::make_mut(&mut self.definitions);
        match space {
            Space::Metric => definitions.metrics.push(name),
            Space::Timer => definitions.timers.push(Timer { name, groups }),
            Space::Event => definitions.events.push(name),
        }
        Ok(position)
    }
}
