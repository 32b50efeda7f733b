//! The matrix of one-sided calls. The calling rank records both directions.

use std::ffi::c_int;

use rankprof_profile::names;

use super::Word;
use super::abi::{Handle, SUCCESS};
use super::api::output;
use super::binding::Binding;
use super::series;
use super::sizes::Rules;
use super::world::World;
use crate::arena::records::Sizes;
use crate::process::SETTINGS;

impl<B: Binding> Rules<'_, B> {
    /// Records data that flows to the target, or for a get from it.
    ///
    /// # Safety
    /// The words must be those arguments of a call that has succeeded, and the target a rank.
    #[inline(never)]
    pub unsafe fn across_window(
        &mut self,
        window: Word,
        target: Word,
        is_get: bool,
        bytes: u64,
    ) -> Option<()> {
        let (world, thread, state) = (self.world, self.recorder.record, &mut self.recorder.mpi);
        // SAFETY: the caller vouches for the words.
        let (window, target) = unsafe { (B::window(world.api, window), B::int(target)) };
        let flow = (target as usize) << 1 | usize::from(is_get);
        let cell = state.targets.get(window, flow, || {
            // SAFETY: as above.
            let rank = unsafe { world.rank_in_window(window, target) }?;
            let Some(rank) = rank.filter(|_| SETTINGS.settings.matrix) else {
                return Some(None);
            };
            let name = if is_get {
                names::GOT_FROM_NODE
            } else {
                names::PUT_TO_NODE
            };
            let make = || series::add(thread, &format!("{name}{rank}"), Sizes::BYTES);
            series::cached(&mut state.one_sided, (rank as usize, is_get.into()), make).map(Some)
        })??;
        cell.add(bytes);
        Some(())
    }

    /// Whether a call that fetches also sends data.
    ///
    /// # Safety
    /// The word must be the operation of a call that has succeeded.
    pub unsafe fn changes_target(&self, op: Word) -> bool {
        // SAFETY: the caller vouches for the word.
        unsafe { B::op(self.world.api, op) != self.world.api.abi.no_op }
    }
}

impl World {
    /// The world rank of a target. From now on, freeing the window makes all threads forget it.
    ///
    /// # Safety
    /// The window must be valid, and have that target.
    unsafe fn rank_in_window(&self, window: Handle, target: c_int) -> Option<Option<u32>> {
        let (api, key, mut value) = (self.api, self.window_key, 0);
        // SAFETY: the caller vouches for both, and the key is ours.
        unsafe {
            let is_watched =
                output(|found| (api.win_get_attr)(window, key, &mut value, found))? != 0;
            (is_watched || (api.win_set_attr)(window, key, 0) == SUCCESS).then_some(())?;
            self.translate(&api.group_of_window(window)?, target)
        }
    }
}
