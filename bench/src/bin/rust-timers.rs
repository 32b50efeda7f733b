//! The Rust twin of `programs/timers/driver.c`. Usage: rust-timers scope|name

use std::hint::black_box;
use std::time::Instant;

const ROUNDS: usize = 101;
const REPETITIONS: u32 = 20_000;

fn nanoseconds_each(work: impl Fn()) -> f64 {
    let start = Instant::now();
    (0..REPETITIONS).for_each(|_| work());
    start.elapsed().as_secs_f64() * 1e9 / f64::from(REPETITIONS)
}

#[cfg(target_arch = "x86_64")]
fn read_counter() -> u64 {
    // SAFETY: every x86-64 CPU has the instruction.
    unsafe { std::arch::x86_64::_rdtsc() }
}

#[cfg(not(target_arch = "x86_64"))]
fn read_counter() -> Instant {
    Instant::now()
}

fn main() {
    let by_name = std::env::args().any(|argument| argument == "name");
    let (mut added, mut floors) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        floors.push(nanoseconds_each(|| {
            _ = black_box((read_counter(), read_counter()))
        }));
        added.push(match by_name {
            true => {
                nanoseconds_each(|| drop(rankprof::Scope::named(black_box("exchange halo cells"))))
            }
            false => nanoseconds_each(|| drop(rankprof::scope!("exchange halo cells"))),
        });
    }
    let [added, floor] = [added, floors]
        .map(|mut times| *times.select_nth_unstable_by(ROUNDS / 2, f64::total_cmp).1);
    println!("result {added} {floor}");
}
