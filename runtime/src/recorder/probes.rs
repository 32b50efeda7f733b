//! The measurements that run at each end of a call, but only where the user has asked for them.
//!
//! They run inside gcc's hooks too, so on their usual path they must not call libc: system calls go
//! through rustix, and anything else behind `host::shield`.

use super::{Recorder, Target};
use crate::arena::records::Node;
use crate::counters::Counters;
use crate::overhead;
use crate::sampling::Sampler;
use crate::timer::Timer;
use crate::trace::Tracer;

/// A time in which a call's clock has run. A call has several if it is moved or flattened.
#[derive(Clone, Copy)]
pub struct Stretch {
    pub node: &'static Node,
    pub timer: &'static Timer,
    pub started: u64,
    pub ended: u64,
}

pub struct Probes {
    counters: Option<Counters>,
    tracer: Option<Tracer>,
    sampler: Option<Sampler>,
}

impl Probes {
    /// `None` where there is nothing to probe, which keeps the hot path as it is.
    fn for_this_thread(recorder: &Recorder) -> Option<Self> {
        let tracer = Tracer::new(recorder.record.0);
        let counters = Counters::open(recorder.record.0);
        let sampler = Sampler::for_this_thread(recorder.context());
        (counters.is_some() || tracer.is_some() || sampler.is_some()).then_some(Self {
            counters,
            tracer,
            sampler,
        })
    }

    /// Just before the clock is read to start a stretch.
    #[inline(never)]
    fn start(&mut self, node: &'static Node) {
        self.counters.as_ref().and_then(|it| it.start(node));
    }

    /// Just after the clock was read to end one.
    #[inline(never)]
    fn end(&mut self, stretch: Stretch) {
        self.counters.as_ref().and_then(|it| it.end(stretch.node));
        if let Some(tracer) = &mut self.tracer {
            tracer.add(stretch.timer, stretch.started, stretch.ended);
        }
        if let Some((sampler, caller)) = self.sampler.as_ref().zip(stretch.node.parent.get()) {
            sampler.move_to(caller);
        }
    }
}

impl Recorder {
    /// Called by the recorder's own thread, before it measures anything.
    pub fn attach_probes(&mut self) {
        self.probes = Probes::for_this_thread(self).map(Box::new);
        self.probe_start(self.top().target.node);
    }

    #[inline(always)]
    pub(super) fn probe_start(&mut self, node: &'static Node) {
        if self.probes.is_some() {
            std::hint::cold_path();
            let (counts, path) = (self.counts(node), self.context());
            if let Some(probes) = self.probes.as_mut().filter(|_| counts) {
                probes.sampler.iter().for_each(|it| it.move_to(path));
                overhead::timing_probes(0, || probes.start(node));
            }
        }
    }

    /// Comes before the node's start time is cleared.
    #[inline(always)]
    pub(super) fn probe_end(&mut self, Target { node, timer, .. }: Target, ended: u64) {
        if self.probes.is_some() {
            std::hint::cold_path();
            let counts = self.counts(node);
            if let Some(probes) = self.probes.as_mut().filter(|_| counts) {
                let started = node.started.get();
                let stretch = Stretch {
                    node,
                    timer,
                    started,
                    ended,
                };
                overhead::timing_probes(1, || probes.end(stretch));
            }
        }
    }
}
