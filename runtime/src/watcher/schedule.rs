//! When a node's checkpoints are due.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

/// Before a known time limit, the nodes write between this long and twice this long ahead.
const LEAD: Duration = Duration::from_secs(10);

pub struct Schedule {
    interval: Duration,
    next: Instant,
    before_limit: Option<Instant>,
}

impl Schedule {
    /// `None` if there are to be no checkpoints.
    pub fn of_this_node(interval: Duration) -> Option<Self> {
        let time_left = || {
            let limit =
                Duration::from_secs(std::env::var("SLURM_JOB_END_TIME").ok()?.parse().ok()?);
            UNIX_EPOCH
                .checked_add(limit)?
                .duration_since(SystemTime::now())
                .ok()
        };
        let host = crate::metadata::host_name();
        (!interval.is_zero()).then(|| Self::new(&host, Instant::now(), interval, time_left()))
    }

    fn new(host: &str, start: Instant, interval: Duration, time_left: Option<Duration>) -> Self {
        let mut hasher = DefaultHasher::new();
        host.hash(&mut hasher);
        let turn = hasher.finish() as f64 / u64::MAX as f64;
        let wait = time_left.and_then(|time| time.checked_sub(LEAD.mul_f64(1.0 + turn)));
        Self {
            interval,
            // Short jobs write none.
            next: start + interval.mul_f64(0.1 + 0.9 * turn),
            before_limit: wait.and_then(|wait| start.checked_add(wait)),
        }
    }

    pub fn next(&self) -> Instant {
        self.before_limit
            .map_or(self.next, |last| last.min(self.next))
    }

    /// Whether one is due, which then counts as taken.
    pub fn take(&mut self, now: Instant) -> bool {
        let is_due = self.next() <= now;
        self.before_limit.take_if(|last| *last <= now);
        while self.next <= now {
            self.next += self.interval;
        }
        is_due
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nodes_take_turns_and_each_writes_once_an_interval() {
        let (start, interval) = (Instant::now(), Duration::from_secs(300));
        let mut writes_by_second = [0; 901];
        for node in 0..1024 {
            let mut schedule = Schedule::new(&format!("nid{node:05}"), start, interval, None);
            for (second, writes) in (0..).zip(&mut writes_by_second) {
                *writes += u32::from(schedule.take(start + Duration::from_secs(second)));
            }
        }
        assert_eq!(writes_by_second[..=30].iter().sum::<u32>(), 0);
        assert_eq!(writes_by_second[..=300].iter().sum::<u32>(), 1024);
        assert_eq!(writes_by_second.iter().sum::<u32>(), 3 * 1024);
        assert!(writes_by_second.iter().all(|&writes| writes < 16));
    }
}
