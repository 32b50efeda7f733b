//! A job whose ranks are coroutines on one thread. It counts rounds, and each rank's heap.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;
use std::{io, ptr};

use corosensei::stack::{Stack, StackPointer};
use corosensei::{Coroutine, CoroutineResult, Yielder};
use rustc_hash::FxHashMap;
use rustix::mm::{MapFlags, ProtFlags, mmap_anonymous, munmap};

use crate::output::Link;

const STACK_BYTES: usize = 256 << 10;

/// Bytes that a rank has allocated.
#[derive(Clone, Copy, Default)]
struct Heap {
    now: isize,
    peak: isize,
}

thread_local! {
    /// That of the rank which is running.
    static HEAP: Cell<Heap> = const { Cell::new(Heap { now: 0, peak: 0 }) };
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn count(bytes: isize) {
    let Heap { now, peak } = HEAP.get();
    let now = now + bytes;
    let peak = peak.max(now);
    HEAP.set(Heap { now, peak });
}

// SAFETY: the system's allocator does the work.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize);
        // SAFETY: the contract is the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        count(-(layout.size() as isize));
        // SAFETY: the contract is the same.
        unsafe { System.dealloc(block, layout) }
    }
}

/// Runs the network's own book-keeping, which is no rank's.
fn uncounted<T>(work: impl FnOnce() -> T) -> T {
    let heap = HEAP.get();
    let result = work();
    HEAP.set(heap);
    result
}

/// A part of one mapping, as the kernel allows a process too few for a guard page between each two.
struct Slice(usize);

// SAFETY: no other coroutine has these bytes, which are many times what the merge needs.
unsafe impl Stack for Slice {
    fn base(&self) -> StackPointer {
        self.limit().saturating_add(STACK_BYTES)
    }

    fn limit(&self) -> StackPointer {
        StackPointer::new(self.0).unwrap()
    }
}

#[derive(Default)]
struct Network {
    /// By sender and receiver. A sender waits until its message is taken, as it may under MPI.
    offers: FxHashMap<(u32, u32), Vec<u8>>,
    runnable: VecDeque<u32>,
    /// A message takes a round at both ends, from when both are ready.
    rounds: Vec<u32>,
    awaited: Vec<Option<u32>>,
}

pub struct Simulated<'a> {
    rank: u32,
    size: u32,
    network: &'a RefCell<Network>,
    yielder: &'a Yielder<(), ()>,
}

impl Link for Simulated<'_> {
    fn rank(&self) -> u32 {
        self.rank
    }

    fn size(&self) -> u32 {
        self.size
    }

    fn send(&self, to: u32, bytes: &[u8]) -> io::Result<()> {
        assert!((to ^ self.rank).is_power_of_two(), "{to} is no neighbour");
        uncounted(|| {
            let mut network = self.network.borrow_mut();
            network.offers.insert((self.rank, to), bytes.to_vec());
            if network.awaited[to as usize] == Some(self.rank) {
                network.runnable.push_back(to);
            }
        });
        self.yielder.suspend(());
        Ok(())
    }

    fn receive(&self, from: u32) -> io::Result<Vec<u8>> {
        let (key, [own, other]) = ((from, self.rank), [self.rank, from].map(|it| it as usize));
        if !self.network.borrow().offers.contains_key(&key) {
            self.network.borrow_mut().awaited[own] = Some(from);
            self.yielder.suspend(());
        }
        let bytes = uncounted(|| {
            let mut network = self.network.borrow_mut();
            let round = network.rounds[own].max(network.rounds[other]) + 1;
            (network.rounds[own], network.rounds[other]) = (round, round);
            network.awaited[own] = None;
            network.runnable.push_back(from);
            network.offers.remove(&key).unwrap()
        });
        count(bytes.capacity() as isize);
        Ok(bytes)
    }
}

pub struct Costs {
    /// The longest chain of messages that each had to wait for the one before.
    pub rounds: u32,
    /// The most that any rank had allocated at once.
    pub peak_bytes: usize,
}

/// Runs every rank to its end, and gives rank 0's result.
pub fn simulate<T: 'static>(size: u32, run: impl Fn(&Simulated) -> T + 'static) -> (T, Costs) {
    let ranks = size as usize;
    let network = Rc::new(RefCell::new(Network {
        runnable: (0..size).collect(),
        rounds: vec![0; ranks],
        awaited: vec![None; ranks],
        ..Network::default()
    }));
    let (access, flags) = (
        ProtFlags::READ | ProtFlags::WRITE,
        MapFlags::PRIVATE | MapFlags::NORESERVE | MapFlags::STACK,
    );
    // SAFETY: the kernel picks a free address.
    let stacks = unsafe { mmap_anonymous(ptr::null_mut(), ranks * STACK_BYTES, access, flags) };
    let (stacks, run) = (stacks.unwrap(), Rc::new(run));
    let start = |rank| {
        let (network, run) = (network.clone(), run.clone());
        let stack = Slice(stacks.expose_provenance() + rank as usize * STACK_BYTES);
        let body = Coroutine::with_stack(stack, move |yielder, ()| {
            let network = &network;
            run(&Simulated {
                rank,
                size,
                network,
                yielder,
            })
        });
        (body, Heap::default())
    };
    let mut all: Vec<_> = (0..size).map(start).collect();

    let mut first = None;
    let next = || network.borrow_mut().runnable.pop_front();
    while let Some(rank) = next() {
        let (body, heap) = &mut all[rank as usize];
        HEAP.set(*heap);
        if let (CoroutineResult::Return(result), 0) = (body.resume(()), rank) {
            first = Some(result);
        }
        *heap = HEAP.get();
    }
    assert!(all.iter().all(|(body, _)| body.done()), "the job hangs");
    let costs = Costs {
        rounds: network.borrow().rounds.iter().copied().max().unwrap(),
        peak_bytes: all.iter().map(|(_, heap)| heap.peak).max().unwrap() as usize,
    };
    drop(all);
    // SAFETY: the coroutines are gone.
    unsafe { munmap(stacks, ranks * STACK_BYTES) }.unwrap();
    (first.unwrap(), costs)
}
