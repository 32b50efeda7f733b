//! What every comparison of runs needs: each run reduced to one sample for each timer and call
//! path, names matched across the runs, and tests of whether two sets of samples differ.

pub(crate) mod change;
mod differences;
pub(crate) mod effects;
pub mod estimate;
pub(crate) mod gauge;
mod listing;
mod matching;
mod sample;
pub(crate) mod saved;
mod series;
pub mod significance;
mod threads;

pub use self::differences::{Aspect, Varying, differences};

pub(crate) use self::listing::Listing;
pub use self::sample::{Amount, Reading, Role, Sample};
pub use self::series::{Grain, Metric, Series, align};
