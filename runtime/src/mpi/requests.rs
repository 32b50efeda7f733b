//! Persistent requests, whose message counts each time that they are started.

use std::ffi::c_int;
use std::marker::PhantomData;
use std::sync::Mutex;

use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::abi::Handle;
use super::binding::Binding;
use super::function::Returned;
use super::sizes::{Message, Rules, Subject};
use super::world::World;
use super::{Word, handle_cache};
use crate::host;
use crate::overhead::{self, Step};

/// A message, in a form that any thread can use.
type Plan = (Subject, u64);

/// What each request sends. A freed request's entry stays until MPI reuses the handle.
static PLANS: Mutex<FxHashMap<Handle, Plan>> = Mutex::new(FxHashMap::with_hasher(FxBuildHasher));

fn set_plan(request: Handle, message: Option<Message>) -> Option<()> {
    host::shield(|| {
        let mut plans = PLANS.lock().ok()?;
        match message {
            Some(message) => plans.insert(request, (message.account.subject, message.bytes)),
            None => plans.remove(&request),
        };
        handle_cache::invalidate(request);
        Some(())
    })
}

impl Returned {
    /// Keeps the message that `rule` finds for the request that the call has made.
    ///
    /// # Safety
    /// `request` must be the call's argument for that request.
    pub unsafe fn planned<B: Binding>(
        self,
        request: Word,
        rule: impl FnOnce(&mut Rules<B>) -> Option<Message>,
    ) -> c_int {
        self.decode(|rules, _| {
            // SAFETY: the call has succeeded, so it has written a request there.
            let request = unsafe { B::request_at(rules.world.api, request, 0) };
            set_plan(request, rule(rules))
        })
    }
}

/// The requests that a call is about to start.
pub struct Started<B> {
    array: Word,
    /// Read before the call, because Open MPI replaces a request whose last send is still buffered.
    requests: SmallVec<[Handle; 64]>,
    binding: PhantomData<B>,
}

impl<B: Binding> Started<B> {
    /// # Safety
    /// The word must be the argument of `MPI_Start`.
    #[inline(always)]
    pub unsafe fn one(request: Word) -> Self {
        // SAFETY: the caller vouches for the argument.
        unsafe { Self::first(1, request) }
    }

    /// # Safety
    /// The words must be the arguments of `MPI_Startall`.
    #[inline(always)]
    pub unsafe fn all(count: Word, requests: Word) -> Self {
        // SAFETY: the caller vouches for the arguments.
        unsafe { Self::first(B::int(count).try_into().unwrap_or(0), requests) }
    }

    #[inline(always)]
    unsafe fn first(count: usize, array: Word) -> Self {
        let mut requests = SmallVec::new();
        // A null array is for MPI to report.
        if let Some(world) = World::for_decoding().filter(|_| array != 0) {
            // SAFETY: the array has that many requests.
            requests
                .extend((0..count).map(|index| unsafe { B::request_at(world.api, array, index) }));
        }
        Self {
            array,
            requests,
            binding: PhantomData,
        }
    }

    /// Makes the call, and records each request's message.
    #[inline(always)]
    pub fn by(&self, call: impl FnOnce() -> Returned) -> c_int {
        overhead::count(Step::Request, self.requests.len());
        call().decode(|rules: &mut Rules<B>, node| {
            for (index, &request) in self.requests.iter().enumerate() {
                let (thread, state) = (rules.recorder.record, &mut rules.recorder.mpi);
                let message = state.requests.get(request, 0, || {
                    let Some(&(subject, bytes)) = PLANS.lock().ok()?.get(&request) else {
                        return Some(None);
                    };
                    let account = state.accounts.of(subject, thread)?;
                    Some(Some(Message { account, bytes }))
                })?;
                if let Some(message) = message {
                    rules.record(message, node);
                }
                // SAFETY: this element was read before the call.
                let replacement = unsafe { B::request_at(rules.world.api, self.array, index) };
                if replacement != request {
                    set_plan(replacement, message);
                }
            }
            Some(())
        })
    }
}
