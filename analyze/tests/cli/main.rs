//! Runs `analyze` on profiles with known answers. One test program, since linking polars is slow.

mod bad_input;
mod caveats;
mod conversions;
mod corpus;
mod derived;
mod diff;
mod export;
mod folded;
mod format_1;
mod outputs;
mod pack;
mod parts;
mod peers;
mod plot;
mod round_trip;
mod samples;
mod scaling;
mod select;
mod significance;
mod support;
mod verdict;
mod view;
