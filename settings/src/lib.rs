//! Run-time settings: one table, from which the parser, the flags, the help and the docs derive.

mod config_file;
mod load;
mod table;
mod values;

pub use config_file::{MAX_TEXT_BYTES, read_text};
pub use load::{FROM_FLAGS, Loaded, is_ours, load};
pub use table::{Description, SETTINGS, Settings, reference_table};
pub use values::{Format, Resolution, switch};

/// The setting that starts sampling.
pub const SAMPLING: &str = "TAU_SAMPLING";
/// The id of the process that `instrument run` became, which is the program that the user named.
pub const LAUNCHED_PROCESS: &str = "RANKPROF_LAUNCHED_PROCESS";
/// Set by a rank, so that the programs it starts know that they are not it.
pub const INSIDE_RANK: &str = "RANKPROF_INSIDE_RANK";
