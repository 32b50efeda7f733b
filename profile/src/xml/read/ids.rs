//! Turns the file's ids, which may be private to a thread or name one timer twice, into positions
//! in one set of definitions.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::cursor::Cursor;
use crate::error::Fault;
use crate::input::catalogue::Catalogue;
use crate::input::decode::single_spaced;
use crate::input::joined::renumber;
use crate::{Definitions, ThreadProfile};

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
        from_zero
            .get(id as usize)
            .or_else(|| others.get(&id))
            .copied()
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
    catalogue: Arc<Catalogue>,
    /// Set once rows have been read, since each holds a value for every metric.
    pub(super) metrics_fixed: bool,
}

impl Names {
    pub(super) fn definitions(&self) -> Arc<Definitions> {
        self.catalogue.definitions()
    }

    /// Reads the content of `<definitions>` into `ids`.
    pub(super) fn read(
        &mut self,
        cursor: &mut Cursor,
        ids: &mut Ids,
        is_ours: bool,
    ) -> Result<(), Fault> {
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
            let name = match space {
                // ParaProf does so, and TAU's other formats must give the same names.
                Space::Event if !is_ours => single_spaced(name.trim_ascii()),
                _ => name.trim_ascii().into(),
            };
            let position = self.position_of(space, &name, groups.trim_ascii());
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
        if !Arc::ptr_eq(&self.catalogue, &span.catalogue) {
            let theirs = span.definitions();
            let mut ids = Arc::make_mut(&mut self.catalogue).learn(&theirs)?;
            for name in &theirs.metrics {
                ids.metrics.push(self.metric(name)?);
            }
            for thread in threads {
                renumber(thread, &ids, self.catalogue.metrics().len());
            }
        }
        self.metrics_fixed = true;
        Ok(())
    }

    fn position_of(&mut self, space: Space, name: &str, groups: &str) -> Result<u32, Fault> {
        match space {
            Space::Metric => self.metric(name),
            Space::Timer => Arc::make_mut(&mut self.catalogue).timer(name, groups),
            Space::Event => Arc::make_mut(&mut self.catalogue).event(name),
        }
    }

    fn metric(&mut self, name: &str) -> Result<u32, Fault> {
        let known = self.catalogue.metrics();
        if let Some(position) = known.iter().position(|own| own == name) {
            return Ok(position as u32);
        }
        if self.metrics_fixed {
            return Err(format!("the first thread did not measure the metric {name}").into());
        }
        Arc::make_mut(&mut self.catalogue).add_metric(name)?;
        Ok(self.catalogue.metrics().len() as u32 - 1)
    }
}
