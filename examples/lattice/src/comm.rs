//! The communication layer: all of a partition's MPI calls, each kind under a timer of its own.

use std::ops::Range;

use mpi::collective::{Operation, SystemOperation};
use mpi::request::{self, LocalScope, Request};
use mpi::topology::{Color, SimpleCommunicator};
use mpi::traits::*;
use mpi::{Rank, Tag};

use crate::compensated::{Compensated, CompensatedSum};

const LEADER: Rank = 0;

/// How several scalars are summed over the ranks.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Summing {
    /// One reduction for each scalar
    Separate,
    /// One reduction for all
    Coalesced,
    /// One reduction for all, which also carries their rounding errors
    Compensated,
}

/// Who gets a sum.
#[derive(Clone, Copy)]
enum Audience {
    All,
    Leader,
}

/// Towards lower or higher planes. A message's tag is the way that it travels, as both neighbours
/// may be the same rank.
#[derive(Clone, Copy)]
enum Way {
    Down = -1,
    Up = 1,
}

impl Way {
    fn tag(self) -> Tag {
        self as Tag + 1
    }
}

type Transfer<'a, 's> = Request<'a, [f64], &'s LocalScope<'a>>;

/// The ranks of one partition, in a ring.
pub struct Comm {
    partition: i32,
    ranks: SimpleCommunicator,
    compensated: CompensatedSum,
}

impl Comm {
    /// Collective: splits the job into runs of ranks, whose lengths differ by one at most.
    pub fn partition_of(world: &SimpleCommunicator, partitions: i32) -> Self {
        let scaled = i64::from(world.rank()) * i64::from(partitions);
        let partition = (scaled / i64::from(world.size())) as i32;
        let ranks = world.split_by_color(Color::with_value(partition));
        Self {
            partition,
            ranks: ranks.expect("every rank has a colour"),
            compensated: CompensatedSum::new(),
        }
    }

    pub fn partition(&self) -> i32 {
        self.partition
    }

    pub fn is_leader(&self) -> bool {
        self.ranks.rank() == LEADER
    }

    /// This rank's share of so many planes.
    pub fn share(&self, planes: usize) -> Range<usize> {
        let (rank, ranks) = (self.ranks.rank() as usize, self.ranks.size() as usize);
        planes * rank / ranks..planes * (rank + 1) / ranks
    }

    #[rankprof::timed("synchronize")]
    pub fn synchronize(&self) {
        self.ranks.barrier();
    }

    /// Gives all ranks the leader's values.
    #[rankprof::timed("broadcast")]
    pub fn broadcast(&self, values: &mut [f64]) {
        self.ranks.process_at_rank(LEADER).broadcast_into(values);
    }

    /// Sends a rank's lowest and highest planes to its neighbours, and receives the planes below
    /// and above its own. `meanwhile` runs while they travel.
    pub fn exchange(
        &self,
        [lowest, highest]: [&[f64]; 2],
        [below, above]: [&mut [f64]; 2],
        meanwhile: impl FnOnce(),
    ) {
        request::scope(|scope| {
            let receives = [
                self.post_receive(scope, below, Way::Up),
                self.post_receive(scope, above, Way::Down),
            ];
            let sends = [
                self.start_send(scope, lowest, Way::Down),
                self.start_send(scope, highest, Way::Up),
            ];
            meanwhile();
            for receive in receives {
                let _timer = rankprof::scope!("wait receive");
                receive.wait_without_status();
            }
            for send in sends {
                let _timer = rankprof::scope!("wait send");
                send.wait_without_status();
            }
        });
    }

    #[rankprof::timed("post receive")]
    fn post_receive<'a, 's>(
        &self,
        scope: &'s LocalScope<'a>,
        plane: &'a mut [f64],
        way: Way,
    ) -> Transfer<'a, 's> {
        let sender = self.ranks.process_at_rank(self.neighbour(-(way as Rank)));
        sender.immediate_receive_into_with_tag(scope, plane, way.tag())
    }

    #[rankprof::timed("start send")]
    fn start_send<'a, 's>(
        &self,
        scope: &'s LocalScope<'a>,
        plane: &'a [f64],
        way: Way,
    ) -> Transfer<'a, 's> {
        let receiver = self.ranks.process_at_rank(self.neighbour(way as Rank));
        receiver.immediate_send_with_tag(scope, plane, way.tag())
    }

    fn neighbour(&self, distance: Rank) -> Rank {
        (self.ranks.rank() + distance).rem_euclid(self.ranks.size())
    }

    /// Sums scalars over the ranks, for all of them.
    pub fn sum<const N: usize>(&self, summing: Summing, terms: [Compensated; N]) -> [f64; N] {
        self.sum_for(Audience::All, summing, terms)
    }

    /// Sums scalars over the ranks, for the leader alone.
    pub fn sum_for_leader<const N: usize>(
        &self,
        summing: Summing,
        terms: [Compensated; N],
    ) -> Option<[f64; N]> {
        let totals = self.sum_for(Audience::Leader, summing, terms);
        self.is_leader().then_some(totals)
    }

    fn sum_for<const N: usize>(
        &self,
        audience: Audience,
        summing: Summing,
        terms: [Compensated; N],
    ) -> [f64; N] {
        let (rounded, mut totals) = (terms.map(Compensated::value), [0.0; N]);
        match summing {
            Summing::Separate => {
                for (term, total) in rounded.iter().zip(&mut totals) {
                    self.reduce(audience, term, total, SystemOperation::sum());
                }
            }
            Summing::Coalesced => {
                self.reduce(audience, &rounded, &mut totals, SystemOperation::sum());
            }
            Summing::Compensated => {
                totals = self.compensated.reduce(terms, |terms, totals, operation| {
                    self.reduce(audience, terms, totals, operation)
                });
            }
        }
        totals
    }

    #[rankprof::timed("reduction")]
    fn reduce(
        &self,
        audience: Audience,
        terms: &impl Buffer,
        totals: &mut impl BufferMut,
        operation: impl Operation,
    ) {
        let leader = self.ranks.process_at_rank(LEADER);
        match audience {
            Audience::All => self.ranks.all_reduce_into(terms, totals, operation),
            Audience::Leader if self.is_leader() => {
                leader.reduce_into_root(terms, totals, operation)
            }
            Audience::Leader => leader.reduce_into(terms, operation),
        }
    }
}
