//! Tests of the machine-level passes, on made-up machines.

mod allocation;
mod checker;
mod machines;
mod parse;
mod quality;
mod random;
mod state;
