//! What one thread knows about handles, which any thread may free and MPI then reuses.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Release};

use super::abi::Handle;
use crate::table::{Table, spread};

/// How often the handles that hash to each place have changed their meaning. Sharing a place
/// costs a handle only a needless refill.
static EPOCHS: [AtomicU32; 1024] = [const { AtomicU32::new(0) }; 1024];

#[inline(always)]
fn epoch_of(handle: Handle) -> &'static AtomicU32 {
    &EPOCHS[spread(handle.0 as u64) % EPOCHS.len()]
}

/// Makes every thread forget a handle.
pub fn invalidate(handle: Handle) {
    epoch_of(handle).fetch_add(1, Release);
}

/// The same for all handles, which mean nothing once MPI has ended.
pub fn invalidate_all() {
    for epoch in &EPOCHS {
        epoch.fetch_add(1, Release);
    }
}

/// Values by handle and a further number.
pub struct HandleCache<V>(Table<(u32, V)>);

impl<V: Copy> Default for HandleCache<V> {
    fn default() -> Self {
        Self(Table::default())
    }
}

impl<V: Copy> HandleCache<V> {
    #[inline(always)]
    pub fn get(
        &mut self,
        handle: Handle,
        number: usize,
        find: impl FnOnce() -> Option<V>,
    ) -> Option<V> {
        let epoch = epoch_of(handle).load(Acquire);
        match self.0.get((handle.0, number)) {
            Some(&(known_in, value)) if known_in == epoch => Some(value),
            _ => crate::host::shield(|| {
                let value = find()?;
                let is_current = |(handle, _), &(known_in, _): &(u32, V)| {
                    epoch_of(Handle(handle)).load(Acquire) == known_in
                };
                self.0
                    .insert_pruning((handle.0, number), (epoch, value), is_current);
                Some(value)
            }),
        }
    }
}
