//! Turns the file's ids, which may be private to a thread or name one timer twice, into positions
//! in one set of definitions.

use std::collections::HashMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::cursor::Cursor;
use crate::error::Fault;
use crate::{Definitions, Timer};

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
#[derive(Default)]
pub(super) struct Ids([FxHashMap<u32, u32>; 3]);

impl Ids {
    pub(super) fn position(&self, space: Space, id: u32) -> Option<u32> {
        self.0[space as usize].get(&id).copied()
    }
}

/// Every name in the file, once.
#[derive(Default)]
pub(super) struct Names {
    pub(super) definitions: Arc<Definitions>,
    /// Set once rows have been read, since each holds a value for every metric.
    pub(super) metrics_fixed: bool,
    positions: [HashMap<String, u32>; 3],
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
            let (mut name, mut groups) = (None, String::new());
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
            let earlier = ids.0[space as usize].insert(id, position);
            if earlier.is_some_and(|earlier| earlier != position) {
                return Err(cursor.fault(format!("{noun} {id} is defined with two names")));
            }
        }
        Ok(())
    }

    fn position_of(&mut self, space: Space, name: &str, groups: &str) -> Result<u32, Fault> {
        let positions = &mut self.positions[space as usize];
        if let Some(&known) = positions.get(name) {
            return Ok(known);
        }
        let position = u32::try_from(positions.len())?;
        let (name, groups) = (name.to_owned(), groups.to_owned());
        positions.insert(name.clone(), position);
        let definitions = Arc::make_mut(&mut self.definitions);
        match space {
            Space::Metric if self.metrics_fixed => {
                return Err(format!("the first thread did not measure the metric {name}").into());
            }
            Space::Metric => definitions.metrics.push(name),
            Space::Timer => definitions.timers.push(Timer { name, groups }),
            Space::Event => definitions.events.push(name),
        }
        Ok(position)
    }
}
