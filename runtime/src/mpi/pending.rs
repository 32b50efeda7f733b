//! The requests that are being followed, shared since any thread may complete one.
//!
//! A wait looks a request up only after MPI has freed it, when another thread may have got the same
//! handle. So each entry says during which changes of the table its handle stood for it.

use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{Mutex, MutexGuard};

use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::abi::Handle;
use super::statuses::Transfer;

/// Bounds what requests that ended unseen leave behind under one handle.
const MAX_ENTRIES: usize = 64;

#[derive(Clone, Copy)]
pub struct Pending {
    pub transfer: Transfer,
    pub is_persistent: bool,
}

/// Oldest first.
type Entries = SmallVec<[(Range<u64>, Pending); 1]>;

static ALL: Mutex<FxHashMap<Handle, Entries>> = Mutex::new(FxHashMap::with_hasher(FxBuildHasher));
static VERSION: AtomicU64 = AtomicU64::new(0);

/// The number of requests that have been entered or displaced.
pub fn version() -> u64 {
    VERSION.load(Acquire)
}

pub struct Locked(MutexGuard<'static, FxHashMap<Handle, Entries>>);

pub fn lock() -> Option<Locked> {
    ALL.lock().ok().map(Locked)
}

impl Locked {
    /// Says what a handle stands for from now on.
    pub fn set(&mut self, request: Handle, pending: Option<Pending>) -> Option<()> {
        let entries = match pending {
            Some(_) => {
                self.0.try_reserve(1).ok()?;
                self.0.entry(request).or_default()
            }
            None => self.0.get_mut(&request)?,
        };
        let now = version() + 1;
        VERSION.store(now, Release);
        if let Some((life, _)) = entries.last_mut() {
            life.end = life.end.min(now);
        }
        if entries.len() == MAX_ENTRIES {
            entries.remove(0);
        }
        entries.extend(pending.map(|pending| (now..u64::MAX, pending)));
        Some(())
    }

    /// What a handle stood for at that version. It is forgotten if the request is freed.
    pub fn find(&mut self, request: Handle, version: u64, is_freed: bool) -> Option<Pending> {
        let entries = self.0.get_mut(&request)?;
        let at = (entries.iter()).rposition(|(life, _)| life.contains(&version))?;
        let pending = entries[at].1;
        if is_freed {
            entries.remove(at);
            if entries.is_empty() {
                self.0.remove(&request);
            }
        }
        Some(pending)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_finds_its_own_request_after_the_handle_is_reused() {
        let (mut all, handle) = (lock().unwrap(), Handle(8));
        let uses = [Some(Transfer::Read), None, Some(Transfer::Write)].map(|transfer| {
            let is_persistent = false;
            all.set(
                handle,
                transfer.map(|transfer| Pending {
                    transfer,
                    is_persistent,
                }),
            );
            (version(), transfer)
        });
        for (version, transfer) in uses {
            assert!(all.find(handle, version, true).map(|it| it.transfer) == transfer);
        }
        assert!(all.0.is_empty());
    }
}
