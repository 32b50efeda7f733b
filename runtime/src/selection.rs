//! Applies select files to compiler-instrumented functions.

use rankprof_functions::{Binary, Function};

/// What to do with a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Choice {
    Measure,
    /// An include list names it, so it is never throttled.
    Keep,
    Skip,
}

/// Decides about a function, at its first call.
pub fn choose(_binary: &'static Binary, _function: &Function) -> Choice {
    Choice::Measure
}

/// Notes the patterns that match no function of these binaries.
pub fn report_unmatched(_binaries: &[&'static Binary]) {}
