//! User events: statistics of values that the program hands in.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32};

use crate::arena::records::{self, Text};
use crate::arena::{ARENA, Offset};
use crate::manual::{NameCache, Registry};
use crate::recorder::{self, Recorder};
use crate::table::Table;
use crate::{host, thread};

pub struct Event {
    /// The offset of its text.
    name: AtomicU32,
    is_context_allowed: AtomicBool,
}

impl Event {
    /// Changes the name under which further values are recorded.
    pub fn rename(&self, name: &str) -> Option<()> {
        self.name.store(ARENA.store_text(name)?.id(), Release);
        Some(())
    }

    pub fn allow_context(&self, is_allowed: bool) {
        self.is_context_allowed.store(is_allowed, Relaxed);
    }
}

#[derive(Default)]
pub struct ThreadState {
    names: NameCache<Event>,
    /// By name and call path, which is 0 for all paths together.
    records: Table<&'static records::Event>,
}

static EVENTS: Registry<Event> = Registry::new();

/// The event of this name. `None` where nothing is measured.
pub fn event(name: &[u8]) -> Option<&'static Event> {
    EVENTS.get_or_make(name, |name| {
        let event = Event {
            name: AtomicU32::new(0),
            is_context_allowed: AtomicBool::new(true),
        };
        event.rename(name)?;
        Some(Box::leak(Box::new(event)))
    })
}

/// Records a value. A context event records it for the current call path too.
#[inline(always)]
pub fn record(event: &'static Event, value: f64, has_context: bool) {
    thread::with_recorder(|recorder| add(recorder, event, value, has_context));
}

#[inline(always)]
pub fn record_named(name: &[u8], value: f64, has_context: bool) {
    thread::with_recorder(|recorder| {
        let event = recorder.events.names.get(name, || event(name))?;
        add(recorder, event, value, has_context)
    });
}

#[inline(always)]
fn add(recorder: &mut Recorder, event: &Event, value: f64, has_context: bool) -> Option<()> {
    recorder.keep_up();
    let name = Offset::<Text>::from_id(event.name.load(Acquire));
    let has_context = has_context && event.is_context_allowed.load(Relaxed);
    for context in [
        Some(Offset::from_id(0)),
        has_context.then(|| recorder.context()),
    ]
    .into_iter()
    .flatten()
    {
        let key = (name.id() as usize, context.id() as usize);
        let record = recorder.events.records.get(key).copied().or_else(|| {
            recorder::allocating(|| {
                let (offset, record) = ARENA.allocate::<records::Event>()?;
                record.name.set(name);
                record.context.set(context);
                recorder.record.0.events.push(offset, record);
                recorder.events.records.insert(key, record);
                Some(record)
            })
        })?;
        if is_ordinary(value) && is_ordinary(record.floats()[2]) {
            record.add(value);
        } else {
            host::without_float_exceptions(|| record.add(value));
        }
    }
    Some(())
}

/// Whether a number can be squared and summed without setting off a program's floating-point traps.
#[inline(always)]
fn is_ordinary(value: f64) -> bool {
    let magnitude = value.abs().to_bits();
    magnitude == 0 || (1e-140_f64.to_bits()..1e140_f64.to_bits()).contains(&magnitude)
}
