//! Runs `analyze` on profiles with known answers. One test program, since linking polars is slow.

mod bad_input;
mod corpus;
mod export;
mod pack;
mod round_trip;
mod select;
mod support;
mod view;
