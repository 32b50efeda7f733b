//! Runs `analyze` on profiles with known answers. One test program, since linking polars is slow.

mod bad_input;
mod caveats;
mod corpus;
mod derived;
mod export;
mod format_1;
mod pack;
mod parts;
mod round_trip;
mod samples;
mod select;
mod support;
mod view;
