//! Uses all of the Rust interface, with the `mpi` crate.

use std::panic::catch_unwind;

use mpi::traits::*;

struct Ring<C>(C);

impl<C: Communicator> Ring<C> {
    #[rankprof::timed("exchange")]
    fn exchange(&self) -> i32 {
        let (rank, size) = (self.0.rank(), self.0.size());
        rankprof::add_bytes(4);
        let next = self.0.process_at_rank((rank + 1) % size);
        let previous = self.0.process_at_rank((rank + size - 1) % size);
        mpi::point_to_point::send_receive(&rank, &next, &previous).0
    }
}

#[rankprof::timed]
fn solve(ring: &Ring<impl Communicator>, steps: u32) -> Option<i32> {
    let mut last = None;
    for step in 0..steps {
        let _timer = rankprof::Scope::named(&format!("step {}", step % 2));
        rankprof::event("step", step.into());
        last = Some(ring.exchange());
    }
    Some(last? + 1)
}

fn main() {
    let universe = mpi::initialize().unwrap();
    let ring = Ring(universe.world());
    rankprof::metadata("mesh", "fine");
    assert!(rankprof::warm_up(|| solve(&ring, 2)).is_some());
    solve(&ring, 3);
    rankprof::purge();
    println!("{:?} {:?}", solve(&ring, 10), solve(&ring, 0));

    if std::env::args().nth(1).is_some() {
        let _timer = rankprof::scope!("crashes");
        ring.0.barrier();
        std::process::abort();
    }

    rankprof::set_enabled(false);
    solve(&ring, 5);
    rankprof::set_enabled(true);
    let failing = catch_unwind(|| {
        let _timer = rankprof::scope!("fails");
        std::panic::resume_unwind(Box::new(()))
    });
    assert!(failing.is_err());
    std::thread::spawn(|| drop(rankprof::scope!("worker")))
        .join()
        .unwrap();
}
