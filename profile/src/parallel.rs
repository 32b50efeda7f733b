//! Runs jobs on all cores, and takes their results in order.

use std::collections::VecDeque;
use std::sync::mpsc::{self, Receiver};

/// Each job holds a block of ranks, so this bounds memory on a machine with many cores.
const MOST_JOBS: usize = 8;

/// The results of the jobs that have been started, oldest first.
pub struct InOrder<T> {
    results: VecDeque<Receiver<T>>,
    /// With 1, a job runs on the caller's thread.
    capacity: usize,
}

impl<T> Default for InOrder<T> {
    /// Starts no thread, as befits code that runs inside a user's program.
    fn default() -> Self {
        Self {
            results: VecDeque::new(),
            capacity: 1,
        }
    }
}

impl<T: Send> InOrder<T> {
    /// Uses rayon's threads, unless the caller is one of them: waiting for the others could hang it.
    pub fn on_all_cores() -> Self {
        let capacity = match rayon::current_thread_index() {
            Some(_) => 1,
            None => (rayon::current_num_threads() + 1).min(MOST_JOBS),
        };
        Self {
            capacity,
            ..Self::default()
        }
    }

    /// Whether another job should start before a result is taken.
    pub fn has_room(&self) -> bool {
        self.results.len() < self.capacity
    }

    /// Starts a job that owns its data.
    pub fn start(&mut self, job: impl FnOnce() -> T + Send + 'static)
    where
        T: 'static,
    {
        let task = self.task(job);
        match self.capacity {
            1 => task(),
            _ => rayon::spawn(task),
        }
    }

    /// Starts a job that borrows.
    pub fn start_in<'a>(&mut self, scope: &rayon::Scope<'a>, job: impl FnOnce() -> T + Send + 'a)
    where
        T: 'a,
    {
        let task = self.task(job);
        match self.capacity {
            1 => task(),
            _ => scope.spawn(|_| task()),
        }
    }

    fn task<J: FnOnce() -> T + Send>(&mut self, job: J) -> impl FnOnce() + Send + use<T, J> {
        let (sender, result) = mpsc::sync_channel(1);
        self.results.push_back(result);
        // Nobody waits for the result once an earlier job has failed.
        move || drop(sender.send(job()))
    }

    /// Waits for the oldest job.
    pub fn take(&mut self) -> Option<T> {
        let result = self.results.pop_front()?.recv();
        Some(result.expect("the job has not panicked"))
    }
}
