//! Tests of the machine-level passes, on made-up machines.

mod allocation;
mod checker;
mod parse;
mod quality;
mod state;
